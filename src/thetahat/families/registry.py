"""The built-in families, by name."""

import difflib
from functools import lru_cache

from thetahat.errors import InputError
from thetahat.families.catalogue import circular, counts, extremes, lifetimes, losses, skewed, symmetric, trials
from thetahat.families.family import Family
from thetahat.families.labelled import FOR_LABELS

FAMILIES: dict[str, Family] = {
    family.name: family
    for module in (trials, counts, symmetric, lifetimes, losses, extremes, skewed, circular)
    for label, family in vars(module).items()
    if isinstance(family, Family) and label == family.name
}

# Other packages' names are pointed out but not accepted: their parameters often mean something else.
_FOREIGN = {
    **{family.about.scipy[0]: name for name, family in reversed(FAMILIES.items()) if family.about.scipy},
    **{"gaussian": "normal", "lnorm": "lognormal", "exp": "exponential", "pois": "poisson", "unif": "uniform"},
    **{"logis": "logistic", "llogis": "loglogistic", "invgauss": "inverse_gaussian", "wald": "inverse_gaussian"},
    **{"gpd": "generalized_pareto", "zip": "zero_inflated_poisson", "zinb": "zero_inflated_negative_binomial"},
    **{"negbin": "negative_binomial", "nb": "negative_binomial", "zeta": "zipf", "pareto2": "lomax"},
    **{"sev": "gumbel_min", "smallest_extreme_value": "gumbel_min", "lev": "gumbel", "inverse_weibull": "frechet"},
    **{"multinomial": "categorical", "mnlogit": "categorical", "polr": "ordinal", "ordered_logit": "ordinal"},
    **{"gg": "generalized_gamma", "p3": "pearson3", "sn": "skew_normal", "compound_poisson": "tweedie"},
}
_COMPOSED = {
    **{f"{name}3": f"shifted({name})" for name in ("weibull", "lognormal", "gamma", "loglogistic")},
    **{
        "weibull_3p": "shifted(weibull)",
        "exponential2": "shifted(exponential)",
        "lp3": "log_pearson3",
        "gmm": "mixture(normal, 2)",
    },
    **{"mixture": "mixture(normal, 2)", "competing": "competing(weibull, 2)", "biweibull": "competing(weibull, 2)"},
    **{"cure": "cure(weibull)", "shifted": "shifted(weibull)", "hurdle": "hurdle(poisson)"},
}


def lookup(name: str | Family) -> Family:
    """A limit or a case may hold a family that has no place here, which stands for itself."""
    if not isinstance(name, str):
        return name
    if name in FAMILIES:
        return FAMILIES[name]
    if "(" in name:
        return _composed(name)
    key = name.strip().lower().replace("-", "_").replace(" ", "_")
    if key in FAMILIES or key in FOR_LABELS:
        return FAMILIES.get(key) or FOR_LABELS[key]
    meanings = _FOREIGN | _COMPOSED | {known: known for known in (*FAMILIES, *FOR_LABELS)}
    (nearest,) = difflib.get_close_matches(key[:50], meanings, n=1, cutoff=0)
    raise InputError(
        f"There is no family {name!r}. The nearest is {meanings[nearest]!r}; `thetahat families` lists them all."
    )


@lru_cache(maxsize=256)
def _composed(text: str) -> Family:
    from thetahat.families.composed.calls import from_text

    return from_text(text, _part)


def _part(value: object) -> Family:
    if not isinstance(value, str | Family):
        raise InputError(f"A family is made from other families, such as weibull, and {value!r:.60} is none.")
    return lookup(value)
