"""The exact slope of a formula's factor in one of its columns. A comparison or a rounding has the slope 0."""

import ast
from collections.abc import Callable

import numpy as np

from thetahat.data.design.expression import Expression, Learnt, function_of
from thetahat.data.design.transforms import TRANSFORMS
from thetahat.data.given import Given

_DERIVATIVES: dict[str, Callable[[np.ndarray], np.ndarray | float]] = {
    "I": lambda _: 1.0,
    "offset": lambda _: 1.0,
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * np.log(2)),
    "log10": lambda x: 1 / (x * np.log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "exp": np.exp,
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "abs": np.sign,
    "sin": np.cos,
    "cos": lambda x: -np.sin(x),
}


def slope(text: str, column: str, given: Given, learnt: Learnt) -> np.ndarray:
    """As a number, one for each row, or (parts, rows) for a basis."""
    expression = Expression(text)

    def value(node: ast.expr) -> np.ndarray:
        return expression.evaluator(node)(given, learnt) * 1.0

    def chained(inner: ast.expr, outer: Callable[[], np.ndarray | float]) -> np.ndarray:
        """What does not move adds nothing, though the outer derivative may have no value there."""
        own = of(inner)
        return np.where(own == 0, 0.0, own * outer()) if own.any() else own

    def of(node: ast.expr) -> np.ndarray:
        match node:
            case ast.Name():
                return np.array(float(expression.column_of(node) == column))
            case ast.UnaryOp(op=ast.UAdd() | ast.USub()):
                return of(node.operand) * (-1 if isinstance(node.op, ast.USub) else 1)
            case ast.BinOp(left=a, op=ast.Add() | ast.Sub(), right=b):
                return of(a) + of(b) * (-1 if isinstance(node.op, ast.Sub) else 1)
            case ast.BinOp(left=a, op=ast.Mult(), right=b):
                return chained(a, lambda: value(b)) + chained(b, lambda: value(a))
            case ast.BinOp(left=a, op=ast.Div(), right=b):
                return chained(a, lambda: 1 / value(b)) - chained(b, lambda: value(node) / value(b))
            case ast.BinOp(left=a, op=ast.Mod(), right=b):
                return of(a) - chained(b, lambda: value(a) // value(b))
            case ast.BinOp(left=a, op=ast.Pow(), right=b):
                in_base = chained(a, lambda: value(b) * value(a) ** (value(b) - 1))
                return in_base + chained(b, lambda: value(node) * np.log(value(a)))
            case ast.Call(args=[inner, *_]) if function_of(node) in TRANSFORMS:
                return chained(inner, lambda: learnt[ast.unparse(node)].slopes(value(inner)))
            case ast.Call(args=[inner]):
                return chained(inner, lambda: _DERIVATIVES[function_of(node)](value(inner)))
        return np.array(0.0)

    return of(expression.tree)
