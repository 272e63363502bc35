"""Expressions to straight-line NumPy code.

The source holds only names made here and numbers, never a user's text. Each subexpression is computed once, factors
that do not vary by row are taken out of sums over rows, and each such sum is one dot product.
"""

import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from thetahat.numerics.batch import Condition, Numbers
from thetahat.numerics.jets import JetFunction, pairs
from thetahat.numerics.logs import total_of_logs
from thetahat.symbolic.algebra import Atom, Expr, Monomial, atoms, lift, multiply
from thetahat.symbolic.calculus import jet
from thetahat.symbolic.functions import COMPARISONS, ELEMENTARY


def _where(condition: Condition, yes: ArrayLike, no: ArrayLike) -> Numbers | float:
    if type(condition) is np.bool_ and type(yes) is type(no) is np.float64:
        return yes if condition else no
    return np.where(condition, yes, no)[()]


_OPERATIONS = {op: f"f{i}" for i, op in enumerate(ELEMENTARY)}
_NAMESPACE: dict[str, object] = {
    **{name: ELEMENTARY[op] for op, name in _OPERATIONS.items()},
    "where": _where,
    "inf": np.float64(np.inf),
    "nan": np.float64(np.nan),
    "number": np.float64,
}
_MAX_SPLITS = 200


class Program:
    """One function under construction. Each method emits what it needs and returns the name of its result."""

    def __init__(self, inputs: Sequence[str], rows: Iterable[str], outputs: Iterable[Expr]) -> None:
        """`inputs` are the symbols in the order of the arguments; those among `rows` vary by row."""
        self.rows = frozenset(rows)
        self.arguments = [f"a{i}" for i in range(len(inputs))]
        self._inputs = dict(zip(inputs, self.arguments))
        self._lines: list[tuple[str, str]] = []
        self._names: dict[Hashable, str] = {}
        self._arrays: set[str] = set()
        self._objects: dict[Callable[..., object], str] = {}
        self._wrt: dict[Hashable, set[int]] = {}  # the partials wanted of each primitive call, which is made once
        for atom in atoms(outputs):
            if atom.op == "call":
                self._wrt.setdefault(_call_key(atom), set()).update(atom.call[1])

    def emit(self, code: str, by_row: bool = False) -> str:
        if code.isidentifier():
            return code
        if code not in self._names:
            self._names[code] = name = f"v{len(self._lines)}"
            self._lines.append((name, code))
            if by_row:
                self._arrays.add(name)
        return self._names[code]

    def value(self, expression: Expr) -> str:
        """The expression itself, row by row where it varies."""
        if expression.constant is not None:
            return self.emit(f"number({expression.constant!r})")
        if expression.terms not in self._names:
            groups = sorted(self.by_row_factor(expression).items(), key=lambda item: not item[0])
            if expression.symbols & self.rows:
                code = self.combination((c, self.product(m) if m else "") for m, c in groups)
            else:
                # Terms with fewer factors first: the anchors of two parameters cancel before anything rounds.
                terms = sorted(expression.terms, key=lambda term: len(term[0]))
                code = self.combination((lift(c), self.product(m) if m else "") for m, c in terms)
            self._names[expression.terms] = self.emit(code, bool(expression.symbols & self.rows))
        return self._names[expression.terms]

    def by_row_factor(self, expression: Expr) -> dict[Monomial, Expr]:
        """Each product of atoms that vary by row, with its coefficient, which does not."""
        groups: dict[Monomial, list[tuple[Monomial, float]]] = {}
        for monomial, coefficient in expression.terms:
            varying = tuple(item for item in monomial if item[0].symbols & self.rows)
            steady = tuple(item for item in monomial if not item[0].symbols & self.rows)
            groups.setdefault(varying, []).append((steady, coefficient))
        return {varying: Expr(terms) for varying, terms in groups.items()}

    def combination(self, terms: Iterable[tuple[Expr, str]]) -> str:
        """Code for a sum of coefficients times names; an empty name stands for 1."""
        added: list[str] = []
        subtracted: list[str] = []
        for coefficient, name in terms:
            number = coefficient.constant
            factor = self.value(coefficient) if number is None else repr(abs(number))
            code = name if name and factor == "1.0" else f"{factor} * {name}" if name else factor
            (subtracted if number is not None and number < 0 else added).append(code)
            if len(added) + len(subtracted) > 50:  # Python's compiler recurses on a long sum
                added, subtracted = [self.emit(_signed_sum(added, subtracted), True)], []
        return _signed_sum(added, subtracted) or "0.0"

    def total(self, monomial: Monomial) -> str:
        """The sum over rows of a product. The function must take `ones`, and be bound to a `dot`."""
        if _degree(monomial) < 2:
            return self.emit(f"dot({self.product(monomial)}, ones)" if monomial else "number(len(ones))")
        left, right = self._split(monomial)
        return self.emit(f"dot({self.product(left)}, {self.product(right)})")

    def total_alone(self, monomial: Monomial, others: Iterable[Monomial]) -> str:
        """As `total`, but quicker for a logarithm that none of the others needs row by row."""
        found = Expr([(monomial, 1.0)]).lone("log")
        if not found or found in atoms(Expr([(other, 1.0)]) for other in others if other != monomial):
            return self.total(monomial)
        return self.emit(f"{self._object(total_of_logs)}({self.value(found.args[0])})")

    def product(self, monomial: Monomial) -> str:
        if monomial not in self._names:
            if _degree(monomial) > 1:
                left, right = self._split(monomial)
                code = f"{self.product(left)} * {self.product(right)}"
            else:
                ((atom, n),) = monomial
                code = self._atom(atom) if n == 1 else f"1.0 / {self.product(((atom, 1),))}"
            self._names[monomial] = self.emit(code, any(atom.symbols & self.rows for atom, _ in monomial))
        return self._names[monomial]

    def _split(self, monomial: Monomial) -> tuple[Monomial, Monomial]:
        """Two factors of a product, as far as possible ones that exist already, and else of like degree."""

        def cost(halves: tuple[Monomial, Monomial]) -> tuple[int, int]:
            missing = sum(_degree(half) - 1 for half in set(halves) if half not in self._names)
            return missing, max(map(_degree, halves))

        return min(itertools.islice(_halves(monomial), _MAX_SPLITS), key=cost)

    def _atom(self, atom: Atom) -> str:
        if atom.op == "symbol":
            return self._inputs[atom.name]
        if atom.op == "where":
            condition, yes, no = atom.args
            test = next(filter(None, map(condition.lone, COMPARISONS)), None)
            chosen = self.emit(self._elementary(test), True) if test else self.value(condition)
            return f"where({chosen}, {self.value(yes)}, {self.value(no)})"
        if atom.op in ELEMENTARY:
            return self._elementary(atom) + (" * 1.0" if atom.op in COMPARISONS else "")
        args = ", ".join(map(self.value, atom.args))
        if atom.op == "sum":
            return args
        if atom.op == "power":
            return f"{args} ** {atom.exponent!r}"
        if atom.op == "statistic":
            return f"{self._object(atom.statistic.function)}(weights, {args})"
        primitive, taken = atom.call
        wrt = tuple(sorted(self._wrt[_call_key(atom)]))
        order = [(), *((i,) for i in wrt), *((wrt[i], wrt[j]) for i, j in pairs(len(wrt)))]
        return f"{self.emit(f'{self._object(primitive.jet)}({args}, wrt={wrt})', True)}[{order.index(taken)}]"

    def _elementary(self, atom: Atom) -> str:
        return f"{_OPERATIONS[atom.op]}({', '.join(map(self.value, atom.args))})"

    def _object(self, function: Callable[..., object]) -> str:
        return self._objects.setdefault(function, f"p{len(self._objects)}")

    def source(self, results: Sequence[str], extra: Sequence[str] = ()) -> str:
        """The function's text. `extra` names further arguments, which follow the inputs."""
        returned = f"return ({''.join(f'{result}, ' for result in results)})"
        live = set(re.findall(r"v\d+", returned))
        body = [returned]
        for name, code in reversed(self._lines):
            # Freeing each array after its last use lets the next one take its place in the cache.
            last_used = set(re.findall(r"v\d+", code)) - live
            live |= last_used
            if last_used & self._arrays:
                body.append(f"del {', '.join(sorted(last_used & self._arrays))}")
            body.append(f"{name} = {code}")
        return "\n    ".join([f"def kernel({', '.join([*self.arguments, *extra])}):", *reversed(body)])

    def compile(
        self, results: Sequence[str], extra: Sequence[str] = ()
    ) -> Callable[[Mapping[str, object]], JetFunction]:
        """Compile once; the result makes the function, given the meaning of `dot`."""
        code = compile(self.source(results, extra), "<kernel>", "exec")

        def bind(bindings: Mapping[str, object]) -> JetFunction:
            namespace = {**_NAMESPACE, **{name: function for function, name in self._objects.items()}, **bindings}
            exec(code, namespace)
            return cast(JetFunction, namespace["kernel"])

        return bind


def elementwise(outputs: Sequence[Expr], inputs: Sequence[str], rows: Iterable[str] = ()) -> JetFunction:
    """A function of the inputs that returns a tuple of the outputs. Naming the `rows` only makes it quicker."""
    program = Program(inputs, rows, outputs)
    return program.compile([program.value(output) for output in outputs])({})


def jet_function(expression: Expr, inputs: Sequence[str], rows: Iterable[str] = ()) -> JetFunction:
    """The expression as a function that carries its derivatives; each set of them is compiled when first wanted."""

    @cache
    def compiled(wrt: tuple[int, ...]) -> JetFunction:
        return elementwise(jet(expression, [inputs[i] for i in wrt]), inputs, rows)

    return lambda *args, wrt=(): compiled(wrt)(*args)


def _call_key(atom: Atom) -> Hashable:
    return atom.call[0], *(arg.terms for arg in atom.args)


def _degree(monomial: Monomial) -> int:
    return sum(abs(n) for _, n in monomial)


def _halves(monomial: Monomial) -> Iterator[tuple[Monomial, Monomial]]:
    # From the middle outward, so that a huge power is halved even when the search is cut short.
    choices = [sorted(range(max(0, abs(n) // 2 - 8), min(abs(n), abs(n) // 2 + 8) + 1)) for _, n in monomial]
    for powers in itertools.product(*choices):
        left = tuple((atom, k if n > 0 else -k) for (atom, n), k in zip(monomial, powers) if k)
        if left and left != monomial:
            yield left, multiply(monomial, tuple((atom, -k) for atom, k in left))


def _signed_sum(added: list[str], subtracted: list[str]) -> str:
    return " + ".join(added) + "".join(f" - {code}" for code in subtracted)
