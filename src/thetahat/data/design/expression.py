"""The text of a formula's factor, or of a condition, as a function of the rows. It is parsed, and never run.

Arithmetic on data is done exactly as written. `symbolic` rewrites a density to keep its digits and to differentiate it,
which would move a row that lies on a threshold: there, x / 10 == 0.3 is false for x = 3.
"""

import ast
import inspect
import operator
import re
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import NoReturn, cast

import numpy as np

from thetahat.data.arguments import is_float
from thetahat.data.design.transforms import TRANSFORMS, Basis, Transform
from thetahat.data.given import Given
from thetahat.errors import InputError
from thetahat.io.labels import AsLabels, AsText
from thetahat.io.names import folded
from thetahat.numerics.batch import scalar

MAX_LENGTH = 20_000
QUOTED = r"`[^`]*`|'[^']*'|\"[^\"]*\""

_FUNCTIONS = {name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")}
_ARITHMETIC: dict[type, Callable[..., np.ndarray]] = {
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: operator.pow,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
}
_COMPARISONS: dict[type, Callable[..., np.ndarray]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_CALLS = ", ".join(["C", "I", "offset", *_FUNCTIONS, *TRANSFORMS])
_ALLOWED = f"It may use columns, numbers, arithmetic, comparisons and {_CALLS}."
_FACTOR_IN_R = ("factor", "as.factor", "as_factor", "relevel", "c")
_ELSEWHERE = {  # what R and patsy write, with what to write here
    "cbind": "write the successes as the response, and give their total with the failures in trials=",
    "Surv": "write the time as the response, and give the flag in event=",
    "ns": 'a natural spline is written cr(x, df=3, constraints="center")',
    "Q": "a name with spaces or signs goes in `backticks`",
}
_TRUTHS = {"true": 1, "false": 0}
MAX_BASIS = 100  # a degree, degrees of freedom, or knots
_CODE = 2  # labels this short, such as the genotypes Aa and AA, differ in letter case on purpose

Learnt = dict[str, Transform]  # by the text of its call
Evaluator = Callable[[Given, Learnt], np.ndarray]
Outermost = Callable[[Given, Learnt], np.ndarray | Basis]  # only a whole expression may give several columns


def role(column: str) -> str:
    """The role that a column plays as a covariate."""
    return f"covariate {column!r}"


def spelling(label: str) -> str:
    """Two labels that agree in this are most likely one label, typed in two ways."""
    return folded(label) if len(label.strip()) > _CODE else label.strip()


def with_python_powers(text: str) -> str:
    """Python would read ^ as exclusive or."""
    return re.sub(QUOTED + r"|\^", lambda match: "**" if match[0] == "^" else match[0], text)


class Expression:
    """Checked against a fixed list of operations. `role` gives the role under which each column is to be found."""

    def __init__(
        self,
        text: str,
        bare: bool = False,
        role: Callable[[str], str] = role,
        spelling: Callable[[str], str] = spelling,
    ) -> None:
        self.text, self._role, self._spelling = text, role, spelling
        self.columns: dict[str, None] = {}
        self.column: str | None = None  # where the values are just one column's
        self.labels: list[tuple[str, list[str]]] = []  # each column that is compared with text, and that text
        self.transforms: list[str] = []  # the text of each call, the inner ones first
        self.categorical = self.is_offset = self.sums_to_zero = False
        self.levels: list[object] | None = None
        self.reference: object = None
        self._quoted: dict[str, str] = {}
        try:
            self.tree = ast.Name(text) if bare else self._parse(text)
            self._evaluate = self._outermost(self.tree)
        except (RecursionError, MemoryError):  # Python's parser raises either
            self._refuse("it nests too deeply")
        if not self.columns:
            self._refuse("it uses no column")

    @property
    def learns(self) -> bool:
        return bool(self.transforms)

    def values(self, given: Given, learnt: Learnt) -> np.ndarray | Basis:
        """A column, or a dict of them. A transform that is not yet in `learnt` learns from these rows."""
        try:
            return self._evaluate(given, learnt)
        except RecursionError:
            self._refuse("it nests too deeply")

    def plain_values(self, given: Given) -> np.ndarray:
        """Of an expression that has nothing to learn, and so is one column."""
        values = self.values(given, {})
        assert not isinstance(values, dict)
        return values

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"The expression {self.text!r:.80} cannot be used: {cause}. {_ALLOWED}")

    def _parse(self, text: str) -> ast.expr:
        def alias(match: re.Match[str]) -> str:
            if not match[0].startswith("`"):
                return match[0]
            name = f"_quoted_{len(self._quoted)}_"
            self._quoted[name] = match[0][1:-1]
            return name

        if len(text) > MAX_LENGTH:
            self._refuse(f"it has more than {MAX_LENGTH:,} characters")
        try:
            return ast.parse(re.sub(QUOTED, alias, with_python_powers(text)).strip(), mode="eval").body
        except (SyntaxError, ValueError) as error:
            self._refuse(error.args[0])

    def _outermost(self, node: ast.expr) -> Outermost:
        if isinstance(node, ast.Call) and function_of(node) == "C":
            node = self._take_levels(node)
        elif isinstance(node, ast.Call) and function_of(node) == "offset" and len(node.args) == 1 and not node.keywords:
            self.is_offset = True
            return self.evaluator(node.args[0])
        if isinstance(node, ast.Call) and node.args and function_of(node) in TRANSFORMS:
            return self._transform(node, outermost=not self.categorical)
        if not isinstance(node, ast.Name):
            return self.evaluator(node)
        self.column = self._column(node, AsLabels if self.categorical else str)
        key = self._role(self.column)
        return lambda given, _: given.plain(key)

    def column_of(self, node: ast.Name) -> str:
        return self._quoted.get(node.id, node.id)

    def _column(self, node: ast.Name, use: type[str] = str) -> str:
        name = use(self.column_of(node))
        self.columns[name] = None
        return name

    def _literal(self, node: ast.expr) -> object:
        try:
            value = ast.literal_eval(node)
        except (ValueError, TypeError):
            value = None
        if not all(isinstance(item, str) or is_float(item) for item in _listed(value)):
            self._refuse(f"{ast.unparse(node):.40} must be a number, a label in quotes or a list of them")
        return value

    def _take_levels(self, call: ast.Call) -> ast.expr:
        self.categorical = True
        options = dict(zip(["contrasts"], call.args[1:])) | {str(k.arg): k.value for k in call.keywords}
        if "levels" in options:
            self.levels = list(dict.fromkeys(_listed(self._literal(options.pop("levels")))))
        contrast = options.get("contrasts")
        if isinstance(contrast, ast.Call) and function_of(contrast) in ("contr.treatment", "Treatment"):
            del options["contrasts"]
            for base in [*contrast.args, *(k.value for k in contrast.keywords)]:
                self.reference = self._literal(base)
        elif contrast and ast.unparse(contrast).removesuffix("()") in ("contr.sum", "Sum"):
            del options["contrasts"]
            self.sums_to_zero = True
        if options or not 1 <= len(call.args) <= 2 or isinstance(self.reference, list):
            self._refuse(
                "C takes a column, then perhaps contr.treatment('reference level') or contr.sum, and levels=[...]"
            )
        return call.args[0]

    def evaluator(self, node: ast.expr) -> Evaluator:
        match node:
            case ast.Name():
                return partial(as_numbers, self._role(self._column(node)))
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e308:
                return lambda *_: scalar(number)
            case ast.Attribute(value=ast.Name(id="np"), attr="pi"):
                return lambda *_: scalar(np.pi)
            case ast.UnaryOp() if type(node.op) in _ARITHMETIC:
                return _applied(_ARITHMETIC[type(node.op)], self.evaluator(node.operand))
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return _applied(_ARITHMETIC[type(node.op)], self.evaluator(node.left), self.evaluator(node.right))
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                return self._truth(node)
            case ast.Call(args=[inner], keywords=[]) if function_of(node) == "I":
                return self.evaluator(inner)
            case ast.Call(args=[inner], keywords=[]) if function_of(node) in _FUNCTIONS:
                return _applied(_FUNCTIONS[function_of(node)], self.evaluator(inner))
            case ast.Call(args=[_, *_]) if function_of(node) in TRANSFORMS:
                return cast(Evaluator, self._transform(node, outermost=False))  # which refuses a basis
            case ast.Call() if function_of(node) == "offset":
                self._refuse("offset takes one value, and is a term by itself, as in y ~ age + offset(log(years))")
            case ast.Call(args=[inner, *_]) if function_of(node) in _FACTOR_IN_R:
                self._refuse(f"a factor is written C({ast.unparse(inner):.40})")
            case ast.Call() if function_of(node) in _ELSEWHERE:
                self._refuse(_ELSEWHERE[function_of(node)])
        return self._refuse(f"{ast.unparse(node):.40} is not allowed")

    def _truth(self, node: ast.expr) -> Evaluator:
        """Only comparisons may be joined, since `a == 1 & b == 2` would else be read as `a == (1 & b) == 2`."""
        match node:
            case ast.BoolOp(values=parts):
                join = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
                return reduce(partial(_applied, join), map(self._truth, parts))
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                join = np.logical_and if isinstance(node.op, ast.BitAnd) else np.logical_or
                return _applied(join, self._truth(node.left), self._truth(node.right))
            case ast.UnaryOp(op=ast.Not() | ast.Invert()):
                return _applied(np.logical_not, self._truth(node.operand))
            case ast.Compare(ops=[op], comparators=[right]):
                return self._comparison(node.left, op, right)
        return self._refuse("only comparisons of two things can be joined, as in (a == 1) & (b > 2)")

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Evaluator:
        is_equality, is_membership = isinstance(op, (ast.Eq, ast.NotEq)), isinstance(op, (ast.In, ast.NotIn))
        if is_equality and _is_text(left):
            left, right = right, left
        if is_membership or (is_equality and _is_text(right)):
            among = self._among(left, _listed(self._literal(right)))
            return among if isinstance(op, (ast.Eq, ast.In)) else _applied(np.logical_not, among)
        if type(op) not in _COMPARISONS:
            self._refuse("compare with == or !=")
        return _applied(_COMPARISONS[type(op)], self._defined(left), self._defined(right))

    def _among(self, node: ast.expr, items: list[object]) -> Evaluator:
        labels = [item for item in items if isinstance(item, str)]
        if not labels:
            return _applied(lambda values: np.isin(values, np.array(items, float)), self._defined(node))
        if not isinstance(node, ast.Name) or len(labels) < len(items):
            self._refuse("labels in quotes can only be compared with a column, and not in one list with numbers")
        name = self._column(node, AsText)
        self.labels.append((name, labels))
        return partial(self._has_label, self._role(name), labels)

    def _has_label(self, key: str, labels: list[str], given: Given, _: Learnt) -> np.ndarray:
        values, spellings = given.plain(key), set(map(self._spelling, labels))
        if values.dtype != object:
            given.refuse(key, True, f"holds no text to compare with {labels[0]!r}", "Write a number without quotes.")
        for other in dict.fromkeys(values.tolist()):
            if other not in labels and self._spelling(str(other)) in spellings:
                cause = f"has a label that {self.text} misses only by its letter case, spaces or type"
                given.refuse(key, values == other, cause, "Spell them alike, or list both, as in: name in ['a', 'A'].")
        return np.logical_or.reduce([values == label for label in labels])

    def _defined(self, node: ast.expr) -> Evaluator:
        """A comparison would turn the NaN of log(-1) into a plain no."""
        inner = self.evaluator(node)

        def checked(given: Given, learnt: Learnt) -> np.ndarray:
            values = inner(given, learnt)
            self._require(given, ~np.isnan(values))
            return values

        return checked

    def _require(self, given: Given, good: np.ndarray) -> None:
        given.require(self._role(next(iter(self.columns))), good, f"gives {self.text} no finite value")

    def _transform(self, call: ast.Call, outermost: bool) -> Outermost:
        name, inner, key = function_of(call), self.evaluator(call.args[0]), ast.unparse(call)
        self.transforms.append(key)
        known = list(inspect.signature(TRANSFORMS[name]).parameters)[2:]
        given_options = dict(zip(known, call.args[1:])) | {str(k.arg): k.value for k in call.keywords}
        options = {option: self._literal(value) for option, value in given_options.items()}
        if len(call.args) > 1 + len(known) or not options.keys() <= set(known):
            self._refuse(f"{name} takes {', '.join(['a column', *known])} and no more")
        if known and not outermost:
            self._refuse(f"{name} gives several columns, so it must stand alone")
        sizes = [options.get("df", 1), options.get("degree", 1), len(_listed(options.get("knots")))]
        if not all(isinstance(size, int) and 0 <= size <= MAX_BASIS for size in sizes):
            self._refuse(f"{name} gives a whole number of columns, {MAX_BASIS} at most")

        def transformed(given: Given, learnt: Learnt) -> np.ndarray | Basis:
            x = np.broadcast_to(inner(given, learnt) * 1.0, len(given))
            self._require(given, np.isfinite(x))
            try:
                if key not in learnt:
                    weights = as_numbers("weights", given, learnt) if "weights" in given.columns else np.ones(len(x))
                    learnt[key] = TRANSFORMS[name](x, weights, **options)
                return learnt[key](x)
            except ValueError as error:
                raise InputError(f"{self.text} cannot be worked out for these rows: {error}.") from None

        return transformed


def function_of(call: ast.Call) -> str:
    return ast.unparse(call.func).removeprefix("np.")


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def truth_of(label: object) -> int | None:
    """1 or 0, if it is a truth value or the word for one."""
    return _TRUTHS.get(str(label).lower())


def as_numbers(key: str, given: Given, _: Learnt) -> np.ndarray:
    values = given.plain(key)
    if values.dtype == object:  # a text file holds truth values as words
        truths = {label: truth_of(label) for label in set(values.tolist())}
        if None not in truths.values():
            return np.array([truths[label] for label in values], float)
    given.require_numbers(key)
    return values.astype(float, copy=False)


def _applied(function: Callable[..., np.ndarray], *arguments: Evaluator) -> Evaluator:
    """Truth values count as 0 and 1 in arithmetic."""

    def result(given: Given, learnt: Learnt) -> np.ndarray:
        values = [argument(given, learnt) for argument in arguments]
        return function(*(value * 1.0 if value.dtype == bool else value for value in values))

    return result


parse_expression = lru_cache(maxsize=4096)(Expression)
