"""How a derivation's mathematics is laid out, once for every notation.

SymPy's printers are left the constants and the standard functions. They would write -p + 1, and know nothing of sums
over rows.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import sympy as sp
from sympy import Expr

from thetahat.derivation import notation as nt
from thetahat.derivation.board import spelled
from thetahat.render.derivation.escape import GREEK

_HEADS = {sp.exp: "exp", sp.log: "log", sp.loggamma: "lgamma", sp.gamma: "gamma", sp.beta: "beta", nt.Phi: "Phi"}
_HEADS |= {nt.Bell: "phi", nt.Sign: "sign", nt.Where: "where", sp.Min: "min", sp.Max: "max", sp.atan2: "atan2"}
_HEADS |= {sp.floor: "floor", sp.ceiling: "ceil", nt.Probit: "probit"}


class Layout:
    """To mix into one of SymPy's printers, which supplies the pieces named below."""

    linear = False  # with no second dimension, more needs brackets

    sign: Any
    word: Any
    name: Any
    number: Any
    gap: Any
    row: Any
    fenced: Any
    fraction: Any
    power: Any
    sub: Any
    hat: Any
    root: Any

    def _print(self, node: Any, **keywords: Any) -> Any:
        if not isinstance(node, Expr):
            return super()._print(node, **keywords)  # type: ignore[misc]
        node = _opened(node)
        if node.is_Symbol:
            return self._symbol(node)
        if node.is_Float:
            return self._decimal(spelled(node))
        if node.is_Add or isinstance(node, nt.InOrder):
            return self._sum(node)
        if node.is_Mul or (node.is_Pow and node.exp.is_Number and node.exp < 0):
            negative, size = self._product(node)
            return self.row(self.sign("negative"), size) if negative else size
        if node.is_Pow:
            return self._power(node.base, node.exp)
        special = self._special(node)
        return super()._print(node, **keywords) if special is None else special  # type: ignore[misc]

    def sides(self, parts: Sequence[Expr | str]) -> list[Any]:
        return [self.sign(part) if isinstance(part, str) else self._print(part) for part in parts]

    def _symbol(self, symbol: sp.Symbol) -> Any:
        if isinstance(symbol, nt.Figure):
            return self._decimal(symbol.digits)
        if isinstance(symbol, nt.Word) and "_" in symbol.name:
            head, _, index = symbol.name.partition("_")
            return self.sub(self.word(head), self.number(index) if index.isdigit() else self.word(index))
        if isinstance(symbol, nt.Word):
            return self.word(symbol.name)
        if isinstance(symbol, nt.Hat) and symbol.name.endswith("_i") and not self.linear:
            return self.sub(self._symbol(nt.Hat(symbol.name[:-2])), self.word("i"))
        name = self.name(symbol.name)
        if isinstance(symbol, nt.Row):
            return self.sub(name, self.word("i"))
        return self.hat(name, len(symbol.name) > 1 and symbol.name not in GREEK) if isinstance(symbol, nt.Hat) else name

    def _decimal(self, text: str) -> Any:
        digits, _, exponent = text.partition("e")
        if not exponent or self.linear:
            return self.number(f"{digits}e{int(exponent)}" if exponent else text)
        return self.row(
            self.number(digits), self.sign("dot"), self.power(self.number("10"), self.number(str(int(exponent))))
        )

    def signed_terms(self, node: Expr) -> list[tuple[bool, Any]]:
        """The positive terms first, and the short before the long; but n + 1."""
        counts = any(each.body == 1 for each in node.atoms(nt.Total))

        def place(term: Expr) -> tuple[Any, ...]:
            negative = bool(term.as_coeff_Mul()[0] < 0)
            return negative, counts and term.is_Number, _index(term), nt.length(term), term.sort_key()

        terms = sorted(node.args, key=place)
        if isinstance(node, nt.InOrder):
            terms = list(node.args)
        return [self._product(term) for term in terms]

    def _sum(self, node: Expr) -> Any:
        (negative, first), *rest = self.signed_terms(node)
        parts = [part for minus, term in rest for part in (self.sign("-" if minus else "+"), term)]
        return self.row(*[self.sign("negative")] * negative, first, *parts)

    def _product(self, node: Expr) -> tuple[bool, Any]:
        """Whether it has a minus sign, and the rest."""
        coefficient, factors = node.as_coeff_Mul()
        size = abs(coefficient)
        top, bottom = ([sp.Integer(size.p)], [sp.Integer(size.q)]) if size.is_Rational else ([size], [])
        for factor in sorted(sp.Mul.make_args(factors), key=partial(_place, linear=self.linear)):
            if factor.is_Pow and factor.exp.is_Number and factor.exp < 0:
                bottom.append(factor.base if factor.exp == -1 else sp.Pow(factor.base, -factor.exp, evaluate=False))
            else:
                top.append(factor)
        top, bottom = ([_opened(factor) for factor in side if factor != 1] for side in (top, bottom))
        if not bottom:
            return bool(coefficient < 0), self._factors(top, alone=False)
        over, under = (self._factors(side, alone=not self.linear) for side in (top, bottom))
        return bool(coefficient < 0), self.fraction(
            over, self.fenced(under) if self.linear and (len(bottom) > 1 or bottom[0].is_Mul) else under
        )

    def _factors(self, factors: list[Expr], alone: bool, whole: bool = False) -> Any:
        if alone and len(factors) == 1:
            return self._print(factors[0])
        parts = []
        for i, factor in enumerate(factors or [sp.S.One]):
            reaching = not self.linear and _reaches(factor) and i + 1 < len(factors)
            reaching |= self.linear and len(factors) > 1 and isinstance(factor, nt.Partial) and factor.args[0].is_Symbol
            shown = self._print(factor)
            if i:
                parts.append(self.sign("dot" if _is_figure(factor) or _is_word(factors[i - 1], factor) else "times"))
            parts.append(
                self.fenced(shown)
                if factor.is_Add or (whole and factor.is_Mul) or reaching or _is_negative_figure(factor)
                else shown
            )
        return self.row(*parts)

    def _tight(self, node: Expr) -> Any:
        """In brackets, unless it is one thing."""
        node = _opened(node)
        simple = node.is_Symbol or node.is_Function or (node.is_Atom and not node.is_Rational) or node.is_Integer
        simple = simple and not isinstance(node, nt.Partial)
        simple = simple and not (node.is_negative or _is_negative_figure(node) or (_reaches(node) and not self.linear))
        return (
            self._print(node)
            if simple and not isinstance(node, (sp.factorial, nt.Root))
            else self.fenced(self._print(node))
        )

    def _power(self, base: Expr, exponent: Expr) -> Any:
        base = _opened(base)
        if exponent == sp.S.Half:
            return self.root(self._print(base))
        stacked = not self.linear and (base.is_Float or isinstance(base, nt.Figure)) and "e" in str(base)
        stacked = stacked or (not self.linear and isinstance(base, (sp.log, sp.exp)))
        below = self.fenced(self._print(base)) if stacked else self._tight(base)
        return self.power(below, self._tight(exponent) if self.linear else self._print(exponent))

    def _call(self, head: Any, *args: Expr) -> Any:
        inside = [part for arg in args for part in (self.sign(","), self._print(arg))][1:]
        return self.row(head, self.fenced(self.row(*inside)))

    def _special(self, node: Expr) -> Any:
        args = node.args
        match node:
            case nt.Statistic():
                return self._statistic(node)
            case nt.Partial():
                return self._partial(args[0], args[1:])
            case nt.Unknown() if args[0].name == "between":
                low, high = (nt.Call(nt.Word("F"), end) for end in args[1])
                return self._call(self.word("log"), high - low)
            case nt.Unknown():
                return self._call(self.word("log"), nt.Call(args[0], *args[1]))
            case nt.Call():
                return self._call(self._print(args[0]), *args[1:])
            case nt.InTurn():
                return self._factors(list(args), alone=False, whole=True)
            case nt.Where() if isinstance(args[0], nt.Holds):
                left, relation, right = args[0].args[:3]
                parts = [*self.sides([left, relation.name, right, ",", args[1], ",", args[2]])]
                return self.row(self.word("where"), self.fenced(self.row(*parts)))
            case nt.Mean():
                return self.row(self.word("E"), self.fenced(self._print(args[0]), "[]"))
            case nt.Holds():
                return self.fenced(self.row(*self.sides([args[0], args[1].name, args[2]])), "[]")
            case sp.floor() | sp.ceiling() if not self.linear:
                return self.fenced(self._print(args[0]), "⌊⌋" if node.func is sp.floor else "⌈⌉")
            case nt.Size():
                return self.fenced(self._print(args[0]), "||")
            case nt.Root():
                return self._power(args[0], 1 / args[1])
            case nt.Zeta():
                return self._call(self.word("zeta" + "'" * int(args[1])), args[0])
            case sp.factorial():
                return self.row(self._tight(args[0]), self.sign("!"))
            case sp.polygamma() if args[0] in (0, 1):
                return self._call(self.word(("digamma", "trigamma")[args[0]]), args[1])
            case sp.besseli():
                return self._call(self.word(f"I{args[0]}"), args[1])
            case sp.binomial() if self.linear:
                return self._call(self.word("choose"), *args)
        return self._call(self.word(_HEADS[node.func]), *args) if node.func in _HEADS else None

    def _statistic(self, node: nt.Statistic) -> Any:
        count, _, which = node.rows.name.partition("_")

        def marked(head: Any) -> Any:
            return self.sub(head, self.word(which)) if which else head

        if isinstance(node, nt.Nth):
            name = self.name(node.body.name)
            return self.sub(name, self.number(str(node.args[2]))) if node.args[2] else name
        if node.body == 1 and isinstance(node, nt.Total):
            return marked(self.word(count))
        if isinstance(node.body, nt.Outcome) and isinstance(node, nt.Total) and not which:
            return self.sub(self.word(count), self.number(str(node.body.args[3])))
        if isinstance(node.body, nt.Holds) and isinstance(node, nt.Total):
            left, relation, right = node.body.args[:3]
            return self.row(
                marked(self.word("count")), self.fenced(self.row(*self.sides([left, relation.name, right])))
            )
        head = marked(self.sign(type(node).__name__))
        if self.linear or node.body.is_Add or node.body.as_coeff_Mul()[0] < 0:
            return self._call(head, node.body)
        return self.row(head, self.sign("times"), self._print(node.body))

    def _partial(self, function: Expr, params: tuple[Expr, ...]) -> Any:
        d, two = self.word("d"), self.number("2")
        top = d if len(params) == 1 else self.power(d, two)
        if len(set(params)) < len(params):
            bottom = self.row(self.word("d"), self.power(self._print(params[0]), self.number("2")))
        else:
            parts = [part for param in params for part in (self.gap(), self.word("d"), self._print(param))][1:]
            bottom = self.fenced(self.row(*parts)) if self.linear and len(params) > 1 else self.row(*parts)
        if function.is_Symbol:
            return self.fraction(self.row(top, *[self.gap()] * (len(params) - 1), self._print(function)), bottom)
        return self.row(self.fraction(top, bottom), self.gap(), self._print(function))


def _place(factor: Expr, linear: bool) -> tuple[Any, ...]:
    """Numbers and counts first. A sum with no brackets of its own comes last, where its reach is plain."""
    base, raised = factor, False
    while (base := _opened(base)).is_Pow:
        base, raised = base.base, True
    if isinstance(base, (sp.Number, sp.binomial, nt.Figure)) or base == sp.pi:
        rank = 0
    elif isinstance(base, nt.Nth):
        rank = 4
    elif isinstance(base, nt.Statistic):
        closed = linear and not base.free_symbols - {base.rows}
        rank = 1 if base.body == 1 or isinstance(base.body, nt.Holds) else 4 if closed else 7
    elif base.is_Add and not raised and base.has(nt.Total):
        rank = 2
    else:
        rank = (4 if isinstance(base, nt.Row) else 3) if base.is_Symbol else 5 if base.is_Add or base.is_Mul else 6
    return rank, factor.sort_key()


def _index(term: Expr) -> int:
    """Of the one count of a table that is in it, or of the figure that stands for it."""
    found = [int(each.args[3]) for each in term.atoms(nt.Outcome)] + [each.place for each in term.atoms(nt.Figure)]
    return found[0] if len(found) == 1 else -1


def _opened(node: Expr) -> Expr:
    return _opened(node.args[0]) if isinstance(node, nt.Kept) else node


def _reaches(node: Expr) -> bool:
    return (
        isinstance(node, nt.Statistic)
        and node.body != 1
        and not isinstance(node.body, nt.Holds)
        and type(node) is not nt.Nth
    )


def _is_figure(node: Expr) -> bool:
    return isinstance(_opened(node.base) if node.is_Pow else node, (nt.Figure, sp.Number))


def _is_negative_figure(node: Expr) -> bool:
    return isinstance(node, nt.Figure) and node.digits.startswith("-")


def _is_word(*factors: Expr) -> bool:
    """Whether a name of several letters is among them, which would run into its neighbour."""
    bases = [_opened(factor.base) if factor.is_Pow else factor for factor in factors]
    return not bases[0].is_Number and any(
        b.is_Symbol and not isinstance(b, nt.Word) and len(b.name) > 1 and b.name not in GREEK for b in bases
    )
