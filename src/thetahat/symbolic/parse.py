"""Formula text to a tree. The text is only ever read, never run."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, NoReturn

from thetahat.errors import InputError

MAX_LENGTH = 1000
MAX_DEPTH = 60

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?:np\.)?(?P<name>[^\W\d]\w*|`[^`]+`)"
    r"|(?P<sign>\*\*|[<>=]=|\S)"
)
_SPELLINGS = {"**": "^", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "[": "(", "]": ")", "{": "(", "}": ")"}
_BINDING = {"<": 1, "<=": 1, ">": 1, ">=": 1, "==": 1, "+": 2, "-": 2, "*": 3, "/": 3, "^": 5}
_UNARY = 4  # -x^2 is -(x^2), and -a*b is (-a)*b


class Node(NamedTuple):
    """A "number", a "name", or a "call" of a function or an operator ("+", "^", "neg", "<", ...) on `args`."""

    kind: str
    text: str
    args: tuple["Node", ...] = ()
    at: int = 0  # position in the formula, for messages


def refuse(formula: str, at: int, cause: str) -> NoReturn:
    shown = re.sub(r"\s", " ", formula)
    raise InputError(f"{cause} at character {at + 1} of the formula:\n  {shown}\n  {' ' * at}^")


@lru_cache(maxsize=1024)
def _parse(formula: str) -> Node:
    if len(formula) > MAX_LENGTH:
        raise InputError(f"The formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}.")
    parser = _Parser(formula)
    tree = parser.expression(0, 0)
    parser.expect("")
    return tree


def parse(formula: str) -> Node:
    if not isinstance(formula, str):
        raise InputError(f"A formula is text, such as 'g / (1 + x)^(g + 1)', not {type(formula).__name__}.")
    return _parse(formula)


def walk(node: Node) -> Iterator[Node]:
    yield node
    for arg in node.args:
        yield from walk(arg)


class _Parser:
    """Precedence climbing over the tokens."""

    def __init__(self, formula: str) -> None:
        self.formula = formula
        found = ((str(m.lastgroup), m) for m in _TOKEN.finditer(formula))
        tokens = [Node(kind, _SPELLINGS.get(m[kind], m[kind]), at=m.start()) for kind, m in found]
        self.tokens = [Node("sign", "", at=len(formula)), *reversed(tokens)]

    @property
    def next(self) -> Node:
        return self.tokens[-1]

    def accept(self, sign: str) -> bool:
        found = self.next.kind == "sign" and self.next.text == sign
        if found:
            self.tokens.pop()
        return found

    def expect(self, sign: str) -> None:
        token = self.next
        if self.accept(sign):
            return
        if token.kind != "sign" or token.text == "(":
            refuse(self.formula, token.at, "An operator is missing (write 2*x, not 2x)")
        refuse(self.formula, token.at, f"Unexpected {token.text!r}" if token.text else f"A closing {sign!r} is missing")

    def deeper(self, depth: int) -> int:
        if depth >= MAX_DEPTH:
            refuse(self.formula, self.next.at, f"The nesting passes the limit of {MAX_DEPTH} levels")
        return depth + 1

    def expression(self, weakest: int, depth: int) -> Node:
        depth = self.deeper(depth)
        left = self.operand(depth)
        while self.accept("!"):
            left, depth = Node("call", "factorial", (left,), left.at), self.deeper(depth)
        while self.next.kind == "sign" and _BINDING.get(self.next.text, 0) > weakest:
            sign = self.tokens.pop()
            right = self.expression(_UNARY if sign.text == "^" else _BINDING[sign.text], depth)
            left, depth = Node("call", sign.text, (left, right), sign.at), self.deeper(depth)
        return left

    def operand(self, depth: int) -> Node:
        token = self.next
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                refuse(self.formula, token.at, "The number is too large")
            return self.tokens.pop()
        if token.kind == "name":
            self.tokens.pop()
            if not self.accept("("):
                return token._replace(text=token.text.strip("`"))
            if self.accept(")"):
                return Node("call", token.text, (), token.at)
            args = [self.expression(0, depth)]
            while self.accept(","):
                args.append(self.expression(0, depth))
            self.expect(")")
            return Node("call", token.text, tuple(args), token.at)
        if self.accept("-"):
            return Node("call", "neg", (self.expression(_UNARY, depth),), token.at)
        if self.accept("+"):
            return self.expression(_UNARY, depth)
        for opening, closing in ("()", "||"):
            if self.accept(opening):
                inner = self.expression(0, depth)
                self.expect(closing)
                return inner if opening == "(" else Node("call", "abs", (inner,), token.at)
        refuse(self.formula, token.at, f"Unexpected {token.text!r}" if token.text else "A value is missing")
