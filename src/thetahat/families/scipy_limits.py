"""The distributions of `scipy.stats` that others tend to, as some parameters run to the ends of their ranges."""

from thetahat.families.records import Limit

_PLACE = {"loc": "loc", "scale": "scale"}
_LOC = {"loc": "loc"}
_AWAY = {"loc": -1, "scale": +1}  # the lower end recedes, and what is left of the shape is stretched

# The name of each limit is SciPy's too. A mirrored one has its long tail on the other side.
LIMITS = {
    "alpha": [Limit("norm", {"a": +1, **_AWAY})],
    "beta": [
        Limit("gamma", {"b": +1, "scale": +1}, {"a": "a", **_LOC}),
        Limit("mirrored gamma", {"a": +1, **_AWAY}, {"b": "a"}),
    ],
    "betabinom": [Limit("binom", {"a": +1, "b": +1}, {"n": "n"})],
    "betanbinom": [Limit("nbinom", {"a": +1, "b": +1}, {"n": "n"})],
    "betaprime": [
        Limit("gamma", {"b": +1, "scale": +1}, {"a": "a", **_LOC}),
        Limit("invgamma", {"a": +1, "scale": -1}, {"b": "a", **_LOC}),
    ],
    "bradford": [Limit("uniform", {"c": -1}, _PLACE)],
    "burr": [Limit("invweibull", {"d": +1, "scale": -1}, {"c": "c", **_LOC})],
    "burr12": [Limit("weibull_min", {"d": +1, "scale": +1}, {"c": "c", **_LOC})],
    "chi": [Limit("norm", {"df": +1, "loc": -1})],
    "chi2": [Limit("norm", {"df": +1, "loc": -1, "scale": -1})],
    "erlang": [Limit("norm", {"a": +1, "loc": -1, "scale": -1})],
    "exponnorm": [Limit("norm", {"K": -1}, _PLACE), Limit("expon", {"K": +1, "scale": -1}, _LOC)],
    "f": [Limit("gamma", {"dfd": +1}, _LOC), Limit("invgamma", {"dfn": +1}, _LOC)],
    "fatiguelife": [Limit("norm", {"c": -1, **_AWAY})],
    "fisk": [Limit("logistic", {"c": +1, **_AWAY})],
    "foldcauchy": [Limit("cauchy", {"c": +1, "loc": -1}, {"scale": "scale"})],
    "foldnorm": [Limit("norm", {"c": +1, "loc": -1}, {"scale": "scale"})],
    "gamma": [Limit("norm", {"a": +1, "loc": -1, "scale": -1})],
    "genhalflogistic": [Limit("halflogistic", {"c": -1}, _PLACE)],
    "geninvgauss": [Limit("gamma", {"b": -1, "scale": -1}, _LOC), Limit("invgamma", {"b": -1, "scale": +1}, _LOC)],
    "genlogistic": [
        Limit("gumbel_r", {"c": +1, "loc": -1}, {"scale": "scale"}),
        Limit("mirrored expon", {"c": -1, "scale": -1}, _LOC),
    ],
    "gennorm": [Limit("uniform", {"beta": +1})],
    "gompertz": [Limit("expon", {"c": +1, "scale": +1}, _LOC)],
    "halfgennorm": [Limit("uniform", {"beta": +1}, _PLACE)],
    "invgamma": [Limit("norm", {"a": +1, **_AWAY})],
    "invgauss": [Limit("norm", {"mu": -1, **_AWAY}), Limit("levy", {"mu": +1}, _PLACE)],
    "invweibull": [Limit("gumbel_r", {"c": +1, **_AWAY})],
    "jf_skew_t": [Limit("norm", {"a": +1, "b": +1}, _PLACE)],
    "johnsonsb": [Limit("lognorm", {"a": +1, "scale": +1}, _LOC), Limit("mirrored lognorm", {"a": -1, **_AWAY})],
    "johnsonsu": [
        Limit("lognorm", {"a": -1, "scale": -1}, _LOC),
        Limit("mirrored lognorm", {"a": +1, "scale": -1}, _LOC),
    ],
    "kappa3": [Limit("uniform", {"a": +1}, _PLACE)],
    "laplace_asymmetric": [
        Limit("expon", {"kappa": -1, "scale": -1}, _LOC),
        Limit("mirrored expon", {"kappa": +1, "scale": -1}, _LOC),
    ],
    "loggamma": [Limit("norm", {"c": +1, **_AWAY}), Limit("mirrored expon", {"c": -1, "scale": -1}, _LOC)],
    "loglaplace": [Limit("laplace", {"c": +1, **_AWAY})],
    "lognorm": [Limit("norm", {"s": -1, **_AWAY})],
    "lomax": [Limit("expon", {"c": +1, "scale": +1}, _LOC)],
    "mielke": [Limit("invweibull", {"k": +1, "scale": -1}, {"s": "c", **_LOC})],
    "nakagami": [Limit("norm", {"nu": +1, **_AWAY})],
    "nct": [Limit("norm", {"df": +1}, {"scale": "scale"})],
    "norminvgauss": [Limit("norm", {"a": +1, "scale": +1})],
    "pareto": [Limit("expon", {"b": +1, **_AWAY})],
    "powerlognorm": [Limit("powernorm", {"s": -1, **_AWAY}, {"c": "c"})],
    "rdist": [Limit("norm", {"c": +1, "scale": +1}, _LOC)],
    "recipinvgauss": [Limit("norm", {"mu": -1, "loc": -1, "scale": -1})],
    "rice": [Limit("norm", {"b": +1, "loc": -1}, {"scale": "scale"})],
    "skewnorm": [Limit("halfnorm", {"a": +1}, _PLACE), Limit("mirrored halfnorm", {"a": -1}, _PLACE)],
    "t": [Limit("norm", {"df": +1}, _PLACE)],
    "truncexpon": [Limit("uniform", {"b": -1, "scale": +1}, _LOC)],
    "truncnorm": [
        Limit("truncexpon", {"a": +1, "b": +1, **_AWAY}),
        Limit("mirrored truncexpon", {"a": -1, "b": -1, "loc": +1, "scale": +1}),
    ],
    "truncpareto": [Limit("truncexpon", {"b": +1, "c": -1, **_AWAY})],
    "vonmises_line": [Limit("norm", {"kappa": +1, "scale": +1}, _LOC)],
    "weibull_max": [Limit("gumbel_r", {"c": +1, "loc": +1, "scale": +1})],
    "weibull_min": [Limit("gumbel_l", {"c": +1, **_AWAY})],
    "wrapcauchy": [Limit("uniform", {"c": -1}, _LOC)],
}
