"""Directions."""

from thetahat.families.family import BuiltIn
from thetahat.families.records import About, Hints

_GAP = "2 * mean(sin((x - loc) / 2)^2)"
_R = f"(1 - {_GAP})"  # the mean resultant length

von_mises = BuiltIn(
    "von_mises",
    params={"loc": "(-pi, pi]", "kappa": "[0, inf)"},
    support="(-pi, pi]",
    pdf="exp(kappa * cos(x - loc)) / (2 * pi * i0(kappa))",
    logpdf="-2 * kappa * sin((x - loc) / 2)^2 - log_i0e(kappa) - log(2 * pi)",
    mean="loc",
    sample=lambda rng, size, loc, kappa: rng.vonmises(loc, kappa, size),
    periodic="loc",
    hints=Hints(
        start={
            "loc": "atan2(mean(sin(x)), mean(cos(x)))",
            # R (2 - R^2) / (1 - R^2) of Banerjee et al. (2005), with 1 - R written so that it keeps its digits.
            "kappa": f"max({_R}, 0.01) * (2 - {_R}^2) / ({_GAP} * (1 + {_R}))",
        }
    ),
    about=About(
        summary="Angles in radians, gathered about a direction; kappa = 0 is no direction at all.",
        example={"loc": 0.5, "kappa": 3.0},
        scipy=("vonmises", {"kappa": "kappa", "loc": "loc"}),
        r=("circular::dvonmises", {"mu": "loc", "kappa": "kappa"}),
    ),
)
