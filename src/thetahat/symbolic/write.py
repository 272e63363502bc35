"""An expression as formula text, which `language.express` reads back."""

from thetahat.symbolic.algebra import Atom, Expr, Monomial
from thetahat.symbolic.functions import COMPARISONS


def written(expression: Expr) -> str:
    """With the terms that are added before those that are taken away, and the simplest first."""
    terms = sorted((c < 0, len(monomial), _product(monomial, abs(c))) for monomial, c in expression.terms)
    text = " ".join(f"{'-' if negative else '+'} {product}" for negative, _, product in terms)
    return text.removeprefix("+ ") or "0"


def number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _product(monomial: Monomial, coefficient: float) -> str:
    above, below = (
        sorted(_factor(atom) + (f"^{abs(n)}" if abs(n) > 1 else "") for atom, n in monomial if n * sign > 0)
        for sign in (1, -1)
    )
    return " / ".join([" * ".join([number(coefficient)] * (coefficient != 1 or not above) + above), *below])


def _factor(atom: Atom) -> str:
    args = [written(arg) for arg in atom.args]
    if atom.op == "symbol":
        return atom.name
    if atom.op == "power":
        return f"(({args[0]})^({number(atom.exponent)}))"
    if atom.op in COMPARISONS:
        return f"({args[0]} {atom.op} {args[1]})"
    name = atom.call[0].name if atom.op == "call" else "" if atom.op == "sum" else atom.op
    return f"{name}({', '.join(args)})"
