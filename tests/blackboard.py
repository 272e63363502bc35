"""Reading a printed derivation back as arithmetic, as a student with a calculator would."""

import re

import numpy as np
from scipy import special

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("sum", "prod", "exp", "log", "sqrt", "median", "floor", "ceil", "pi")},
    **{"gamma": special.gamma, "choose": special.binom, "factorial": special.factorial, "count": np.sum},
    **{"digamma": special.psi, "trigamma": lambda u: special.polygamma(1, u), "EulerGamma": np.euler_gamma},
    "max": lambda *each: max(map(np.max, each)),
    "min": lambda *each: min(map(np.min, each)),
    "abs": abs,
}


def words(derivation):
    return " ".join(str(derivation).split())


def equations(derivation, title=""):
    """The sides of each displayed equation, in the steps that have this in their titles."""
    steps = (step for step in derivation.to_dict()["steps"] if title in step["title"])
    texts = (item["text"] for step in steps for item in step["items"] if item["kind"] == "equation")
    return [re.sub(r"count\(x_i = ", "count(x_i == ", text).split(" = ") for text in texts]


def value(side, names):
    """None for a side that only names something, or is a product over rows that are all alike."""
    if side.startswith("prod(") and "x_i" not in side:
        return None
    text = re.sub(r"\|([^|]*)\|", r"abs(\1)", side).replace("^", "**")
    text = re.sub(r"(\w+|\([^()]*\))!", r"factorial(\1)", text)
    try:
        return float(eval(text, {"__builtins__": {}}, FUNCTIONS | names))
    except (NameError, SyntaxError):
        return None


def stated(derivation, name, names, title=""):
    """The values of everything that `name` is said to equal."""
    sides = (side for each in equations(derivation, title) if each[0] == name for side in each[1:])
    return [found for side in sides if (found := value(side, names)) is not None]
