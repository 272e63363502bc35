"""What a derivation needs that SymPy lacks: values by row, sums over rows, and a few plainer functions."""

from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy import Expr


class Row(sp.Symbol):
    """A value that each row has, such as x_i."""


class RowSet(sp.Symbol):
    """A set of rows, named as its size is written: "n" for all of them, or "n_exact"."""


class Hat(sp.Symbol):
    """The estimate of the parameter of this name."""


class Figure(sp.Symbol):
    """A number that stays where it is put, so that 8/12 is shown before it becomes 2/3. Its name begins with its place
    in order, which also keeps it apart from an equal one."""

    @property
    def place(self) -> int:
        return int(self.name.partition(" ")[0])

    @property
    def digits(self) -> str:
        return self.name.partition(" ")[2]


class Word(sp.Symbol):
    """A fixed piece of notation, such as the l of the log-likelihood."""


class Notation(sp.Function):
    is_real = True

    def _eval_evalf(self, prec: int) -> None:
        return None


class Kept(Notation):
    """Its argument, which SymPy then leaves as it is: 7 (1 - p) is not multiplied out."""


class InOrder(Notation):
    """A sum whose terms stay in their order, as a polynomial's do. Only ever shown."""


class InTurn(Notation):
    """A product whose factors stay in their order. Only ever shown."""


class Statistic(Notation):
    """Of a `body` over some `rows`; the values by row are bound inside it."""

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def rows(self) -> RowSet:
        return self.args[1]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return {symbol for symbol in self.body.free_symbols if not isinstance(symbol, Row)} | {self.rows}

    def _eval_is_positive(self) -> bool | None:
        return self.body.is_positive or None

    _eval_is_extended_positive = _eval_is_positive

    def sort_key(self, order: Any = None) -> Any:
        """In a product a count comes first and a sum last, where its reach is plain."""
        rank = (1, 9, "") if self.body == 1 else (9, 0, type(self).__name__)
        return rank, (2, (self.rows.sort_key(), self.body.sort_key())), sp.S.One.sort_key(), sp.S.One


class Total(Statistic):
    """A sum over rows, each counted as often as its weight. The total of 1 is their number."""

    def _eval_derivative(self, symbol: sp.Symbol) -> Expr:
        return Total(self.body.diff(symbol), self.rows)


class Least(Statistic):
    pass


class Greatest(Statistic):
    pass


class Nth(Statistic):
    """(x, rows, k): the value in row k, from 1; or for 0, the value that all the rows have."""

    def sort_key(self, order: Any = None) -> Any:
        return sp.Symbol(f"x{self.args[2]}").sort_key()


class Median(Statistic):
    pass


class Factors(Statistic):
    """A product over rows; only ever shown."""


class Flat(Notation):
    """A function that only jumps."""

    def _eval_derivative(self, symbol: sp.Symbol) -> Expr:
        return sp.S.Zero


class Sign(Flat):
    pass


class Holds(Flat):
    """(left, relation, right): 1 where the relation holds, else 0."""

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self if exponent.is_Integer and exponent > 0 else None

    @classmethod
    def eval(cls, left: Expr, relation: Word, right: Expr) -> Expr | None:
        if left.is_Number and right.is_Number:
            return sp.Integer({"<": left < right, "<=": left <= right, "=": (left - right).is_zero}[relation.name] == 1)
        return None


class Outcome(Holds):
    """(x, "=", value, index): one of the few values that a row can have. Their counts are written n_1, n_2, ..."""

    @classmethod
    def eval(cls, left: Expr, relation: Word, right: Expr, index: Expr) -> Expr | None:  # type: ignore[override]
        return Holds.eval(left, relation, right)


class Where(Notation):
    @classmethod
    def eval(cls, condition: Expr, yes: Expr, no: Expr) -> Expr | None:
        return yes if yes == no or condition == 1 else no if condition == 0 else None

    def _eval_derivative(self, symbol: sp.Symbol) -> Expr:
        return Where(self.args[0], self.args[1].diff(symbol), self.args[2].diff(symbol))


class Size(Notation):
    """The absolute value. SymPy's own is differentiated as if it were complex."""

    is_nonnegative = True

    @classmethod
    def eval(cls, u: Expr) -> Expr | None:
        if u.is_nonnegative or u.is_number:
            return abs(u)
        positive = sp.Mul(*(factor for factor in sp.Mul.make_args(u) if factor.is_positive))
        return None if positive == 1 else positive * cls(u / positive)

    def fdiff(self, argindex: int = 1) -> Expr:
        return Sign(self.args[0])


class Root(Notation):
    """(radicand, degree), kept whole: SymPy would write sqrt(2 pi) as two roots."""

    @classmethod
    def eval(cls, radicand: Expr, degree: Expr) -> Expr | None:
        return radicand if degree == 1 else None


class Phi(Notation):
    """The standard normal distribution function."""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return Bell(self.args[0])


class Bell(Notation):
    """The standard normal density."""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return -self.args[0] * self


class Probit(Notation):
    """The standard normal quantile."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return 1 / Bell(self)


class Zeta(Notation):
    """(s, order): Riemann's function, or a derivative of it."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return Zeta(self.args[0], self.args[1] + 1)


class Call(Notation):
    """(word, *arguments): a function that is only named, such as L(p), or a tail with no formula."""

    def _eval_derivative(self, symbol: sp.Symbol) -> Expr:
        return Partial(self, symbol)


class Mean(Notation):
    """An expected value; only ever shown."""


class Unknown(Call):
    """The log of a `Call` that has no formula. The parameters among its arguments are not shown."""


class Partial(Call):
    """(function, *parameters): a derivative that is not carried out."""

    def _eval_derivative(self, symbol: sp.Symbol) -> Expr:
        return Partial(*self.args, symbol)


def by_row(expression: Expr) -> bool:
    return any(isinstance(symbol, Row) for symbol in expression.free_symbols)


def plain_roots(expression: Expr) -> Expr:
    return expression.replace(Root, lambda radicand, degree: radicand ** (1 / degree)).replace(sp.Abs, Size)


def kept(factor: Expr) -> Expr:
    """In its brackets, if it is a sum."""
    return Kept(factor) if factor.is_Add else factor


def put(expression: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """With these values in place, and the arithmetic on plain numbers done."""
    figures = {each: sp.Rational(each.digits) for each in expression.atoms(Figure)}
    return expression.xreplace({**values, **figures}).replace(
        Kept, lambda inside: inside if inside.is_Number else Kept(inside)
    )


def opened(expression: Expr) -> Expr:
    """With nothing `Kept`."""
    return expression.replace(Kept, lambda inside: inside)


def as_fraction(expression: Expr) -> Expr:
    """n/2 - 1/2 as (n - 1)/2."""
    top, bottom = expression.as_numer_denom()
    return Kept(top) / bottom if top.is_Add and bottom.is_Integer and bottom > 1 else expression


def length(expression: Expr) -> int:
    """Roughly, how much there is to read."""
    if isinstance(expression, Statistic):
        return 1 if isinstance(expression.body, Outcome) else length(expression.body) + (expression.body != 1)
    return (not isinstance(expression, Kept)) + sum(map(length, expression.args))


def shortest(*forms: Expr | None) -> Expr:
    return min((form for form in forms if form is not None), key=length)
