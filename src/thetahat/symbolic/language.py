"""What the names in a formula mean: a parsed tree becomes an expression."""

import difflib
import inspect
import math
import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce

from thetahat.errors import InputError
from thetahat.symbolic import functions as fn
from thetahat.symbolic.algebra import Expr, lift
from thetahat.symbolic.functions import elementary, exp, lgamma, log, power, primitive
from thetahat.symbolic.parse import Node, parse, refuse, walk

CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e, "inf": math.inf}

Functions = Mapping[str, tuple[int | None, Callable[..., Expr]]]  # name -> (number of arguments, builder)

_log_ndtr = primitive("log_ndtr")


def _lbeta(a: Expr, b: Expr) -> Expr:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _choose(n: Expr, k: Expr) -> Expr:
    return exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1))


def _wright(a: Expr, z: Expr) -> Expr:
    """The sum of z^j / (j! Gamma(a j)) over j >= 1."""
    peak = (log(z) - a * log(a)) / (1 + a)
    return exp((1 + a) * exp(peak) + log(a) / 2 + primitive("log_tweedie_series")(a, peak)) / (2 * math.pi)


def _extreme(op: str, *args: Expr) -> Expr:
    return reduce(partial(elementary, op), args)


_COMPOSED: dict[str, Callable[..., Expr]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "^": power,
    "neg": operator.neg,
    ">": lambda a, b: elementary("<", b, a),
    ">=": lambda a, b: elementary("<=", b, a),
    "where": fn.where,
    "exp": exp,
    "log": log,
    "ln": log,
    "log10": lambda u: log(u) / math.log(10),
    "log2": lambda u: log(u) / math.log(2),
    "log1p": lambda u: log(1 + u),
    "logit": fn.logit,
    "sqrt": lambda u: power(u, lift(0.5)),
    "tan": lambda u: elementary("sin", u) / elementary("cos", u),
    "tanh": lambda u: elementary("sinh", u) / elementary("cosh", u),
    "sech": lambda u: elementary("cosh", u) ** -1,
    "arctan": partial(elementary, "atan"),
    "gamma": lambda u: exp(lgamma(u)),
    "factorial": lambda u: exp(lgamma(u + 1)),
    "beta": lambda a, b: exp(_lbeta(a, b)),
    "lbeta": _lbeta,
    "choose": _choose,
    "zeta": lambda s: exp(primitive("log_zeta1p")(s - 1)),
    "i0": lambda u: exp(primitive("log_i0e")(u) + u),
    "wright": _wright,
    "phi": lambda z: exp(z**2 / -2) / math.sqrt(2 * math.pi),
    "Phi": lambda z: exp(_log_ndtr(z)),
    "erf": lambda u: 2 * exp(_log_ndtr(u * math.sqrt(2))) - 1,
    "erfc": lambda u: 2 * exp(_log_ndtr(u * -math.sqrt(2))),
}
_PRIMITIVES = {
    1: "lgamma stirling log_factorial_rest expm1mx log1prel exprel log1mexp log_cloglog log_ndtr log_mills log_i0e"
    " stirling_inverse log1prel2 exprel2",
    2: "log_gamma_p log_gamma_q log_t_sf log_hurwitz1p log_harmonic1p log_prentice_sf log_skew_normal_sf"
    " log_tweedie_series",
    3: "log_beta_p log_tweedie_cdf log_tweedie_sf",
}
_JUMPS = (*fn.COMPARISONS, ">", ">=", "sign")
_DIRECT = [op for op in fn.ELEMENTARY if op not in ("level", "exactly")]
FUNCTIONS: Functions = {
    **{op: (2 if op in ("atan2", *fn.COMPARISONS) else 1, partial(elementary, op)) for op in _DIRECT},
    **{op: (None, partial(_extreme, op)) for op in ("min", "max")},
    **{name: (count, primitive(name)) for count, names in _PRIMITIVES.items() for name in names.split()},
    **{name: (len(inspect.signature(build).parameters), build) for name, build in _COMPOSED.items()},
    "softplus": (1, fn.softplus),
    "deviance": (2, lambda x, log_mean: exp(log_mean) if x.constant == 0 else primitive("deviance")(x, log_mean)),
}
FUNCTIONS = {**FUNCTIONS, "Gamma": FUNCTIONS["gamma"], "Γ": FUNCTIONS["gamma"], "Φ": FUNCTIONS["Phi"]}


def _power_of_count(base: Expr, exponent: Expr) -> Expr:
    """A count can be 0, where exp(exponent * log(base)) has no derivatives."""
    if exponent.constant is not None or not base.symbols or not base.symbols <= {"x", "upper", "trials", ".t"}:
        return power(base, exponent)
    at_zero = elementary("==", exponent, lift(0.0))
    return fn.where(elementary("==", base, lift(0.0)), at_zero, power(base, exponent))


FOR_COUNTS: Functions = {**FUNCTIONS, "^": (2, _power_of_count)}


def express(
    formula: str,
    names: Mapping[str, Expr],
    definitions: Mapping[str, str] | None = None,
    functions: Functions = FUNCTIONS,
    compared: Mapping[str, Expr] | None = None,
) -> Expr:
    """The formula's expression. `definitions` are named sub-formulas, each of which may use the earlier ones.
    `compared` is what the names stand for in a comparison that holds no others."""
    return _express(parse(formula), formula, names, definitions or {}, functions, {}, compared or {})


def express_tree(tree: Node, names: Mapping[str, Expr], definitions: Mapping[str, str], functions: Functions) -> Expr:
    """Of a part of a formula that has been read already."""
    return _express(tree, "", names, definitions, functions, {}, {})


def _express(
    tree: Node,
    formula: str,
    names: Mapping[str, Expr],
    defined: Mapping[str, str],
    functions: Functions,
    parts: dict[str, Expr],
    compared: Mapping[str, Expr],
) -> Expr:
    def unknown(node: Node, what: str, known: list[str]) -> str:
        near = difflib.get_close_matches(node.text, known, n=1)
        hint = f"did you mean {near[0]!r}?" if near else f"known: {', '.join(known)}"
        return f"Unknown {what} {node.text!r} ({hint})"

    def build(node: Node) -> Expr:
        if node.kind == "number":
            return lift(float(node.text))
        if node.kind == "name":
            if node.text in names:
                return names[node.text]
            if node.text in defined:
                if node.text not in parts:
                    earlier = dict(list(defined.items())[: list(defined).index(node.text)])
                    text = defined[node.text]
                    parts[node.text] = _express(parse(text), text, names, earlier, functions, parts, compared)
                return parts[node.text]
            if node.text not in CONSTANTS:
                refuse(formula, node.at, unknown(node, "symbol", [*names, *defined, "pi"]))
            return lift(CONSTANTS[node.text])
        entry = f"{node.text}[{','.join(arg.text for arg in node.args)}]"
        if entry in names and formula.startswith(node.text + "[", node.at):  # of an array, such as beta[0]
            return names[entry]
        if node.text not in functions:
            if node.text in names:
                refuse(formula, node.at, f"An operator is missing (write {node.text}*(...), not {node.text}(...))")
            refuse(formula, node.at, unknown(node, "function", sorted(filter(str.isidentifier, functions))))
        count, builder = functions[node.text]
        if count is None and not node.args:
            refuse(formula, node.at, f"{node.text} needs an argument")
        if count not in (None, len(node.args)):
            refuse(formula, node.at, f"{node.text} takes {count} argument{'s' * (count != 1)}, not {len(node.args)},")
        if compared and node.text in _JUMPS and _names_in(node, defined) & names.keys() <= compared.keys():
            return _express(node, formula, {**names, **compared}, defined, functions, {}, {})
        args = [build(arg) for arg in node.args]
        try:
            return builder(*args)
        except (OverflowError, ZeroDivisionError):
            refuse(formula, node.at, "A number overflows")

    try:
        return build(tree)
    except RecursionError:  # parts within parts
        raise InputError("The formula and its named parts nest too deeply.") from None


def _names_in(tree: Node, defined: Mapping[str, str]) -> set[str]:
    """With those in the named parts that it uses."""
    found = {node.text for node in walk(tree) if node.kind == "name"}
    for name, text in reversed(list(defined.items())):
        found |= _names_in(parse(text), {}) if name in found else set()
    return found
