"""Draws the manual's pictures. Run it from the root of the repository: python docs/images/draw.py"""

from pathlib import Path

from matplotlib.figure import Figure

import thetahat as th


def save(name, *plots, **keywords):
    figure = Figure(figsize=(5 * len(plots), 3.8), layout="constrained")
    figure.get_layout_engine().set(wspace=0.06)
    for ax, (result, kind) in zip(figure.subplots(1, len(plots)), plots):
        result.plot(kind, ax, **keywords)
    figure.savefig(Path(__file__).with_name(name), dpi=140)


fans = th.fit("weibull", "hours", data="examples/fans.csv", event="failed")
sea = th.fit("gev", "metres", data="examples/sea_levels.csv")
kicks = th.fit_groups("poisson", "deaths", by="corps", data="examples/horse_kicks.csv")
menarche = th.regress("binomial", "reached ~ age", "examples/menarche.csv", trials="girls")
motors = th.regress("weibull", "hours ~ I(11604.5 / (temp + 273.15))", "examples/motors.csv", event="failed")
peaks = {"weights": "days", "threshold": 2500, "per_year": 365.25}
gauged = th.fit("generalized_pareto", "flow", data="examples/garonne_gauged.csv", **peaks)
floods = th.fit("generalized_pareto", "flow", data="examples/garonne_*.csv", **peaks)
fires = th.fit("generalized_pareto", "loss", data="examples/danish_fires.csv", threshold=10, years=11)

save("fires.png", (fires, "threshold"), (fires, "return_level"))
save("garonne.png", (gauged, "threshold"), (floods, "return_level"))
save("motors.png", (motors, "probability"), (motors, "quantiles"), at={"temp": 130})
save("fans.png", (fans, "probability"), (fans, "survival"))
save("sea_levels.png", (sea, "density"), (sea, "return_level"))
save("likelihood.png", (fans, "likelihood"), (fans, "contour"))
save("results.png", (menarche, "curve"), (kicks, "intervals"))
