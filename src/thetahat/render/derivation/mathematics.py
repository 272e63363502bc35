"""The three notations of a derivation's mathematics: plain text, LaTeX and MathML."""

import html
import re
from xml.dom.minidom import Element

from sympy import Expr
from sympy.printing.latex import LatexPrinter
from sympy.printing.mathml import MathMLPresentationPrinter
from sympy.printing.str import StrPrinter

from thetahat.render.derivation.escape import GREEK, latex_text
from thetahat.render.derivation.layout import Layout

# Each as text, LaTeX and Unicode.
_SIGNS = {
    **{sign: (f" {sign} ", f" {sign} ", sign) for sign in "=<>+"},
    "-": (" - ", " - ", "−"),
    "negative": ("-", "-", "−"),
    "<=": (" <= ", r" \le ", "≤"),
    ">=": (" >= ", r" \ge ", "≥"),
    "->": (" -> ", r" \to ", "→"),
    ",": (", ", ", ", ","),
    "!": ("!", "!", "!"),
    "times": ("*", r" \, ", "\u2009"),
    "dot": ("*", r" \cdot ", "·"),
    "Total": ("sum", r"\sum", "∑"),
    "Factors": ("prod", r"\prod", "∏"),
    "Least": ("min", r"\min", "min"),
    "Greatest": ("max", r"\max", "max"),
    "Median": ("median", r"\operatorname*{median}", "median"),
}
_TALL = ("mfrac", "msqrt", "munder")
_FENCES = {"||": "vert", "⌊⌋": "floor", "⌈⌉": "ceil"}
_WORDS = {
    "l": ("l", r"\ell", "ℓ"),
    "d": ("d", r"\partial ", "∂"),
    "count": ("count", r"\#", "#"),
    "digamma": ("digamma", r"\psi", "ψ"),
    "trigamma": ("trigamma", r"\psi'", "ψ′"),
    "lgamma": ("lgamma", r"\log\Gamma", "log Γ"),
    "Phi": ("Phi", r"\Phi", "Φ"),
    "phi": ("phi", r"\varphi", "φ"),
    "gamma": ("gamma", r"\Gamma", "Γ"),
    "beta": ("beta", r"\mathrm{B}", "B"),
    **{"zeta" + "'" * k: ("zeta" + "'" * k, r"\zeta" + "'" * k, "ζ" + "′" * k) for k in range(4)},
    **{f"I{k}": (f"I{k}", f"I_{k}", "I" + "₀₁₂₃"[k]) for k in range(4)},
}


class Text(Layout, StrPrinter):
    linear = True

    def sign(self, key: str) -> str:
        return _SIGNS[key][0]

    def word(self, key: str) -> str:
        return key

    name = number = word

    def gap(self) -> str:
        return " "

    def row(self, *parts: str) -> str:
        return "".join(parts)

    def fenced(self, inside: str, fences: str = "()") -> str:
        return fences[0] + inside + fences[1]

    def fraction(self, top: str, bottom: str) -> str:
        return f"{top}/{bottom}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{exponent}"

    def sub(self, base: str, index: str) -> str:
        return f"{base}_{index}"

    def hat(self, name: str, wide: bool) -> str:
        return f"{name}_hat"

    def root(self, radicand: str) -> str:
        return f"sqrt({radicand})"

    def _print_Infinity(self, node: Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, node: Expr) -> str:
        return "-inf"

    def _print_Exp1(self, node: Expr) -> str:
        return "e"


class Latex(Layout, LatexPrinter):
    def sign(self, key: str) -> str:
        return _SIGNS[key][1]

    def word(self, key: str) -> str:
        if key in _WORDS:
            return _WORDS[key][1]
        return key if len(key.rstrip("'")) == 1 else rf"\operatorname{{{key}}}"

    def name(self, name: str) -> str:
        if name in GREEK:
            return GREEK[name][0] + " "
        if re.fullmatch("[A-Za-z][0-9]*", name):
            return f"{{{name[0]}_{{{name[1:]}}}}}" if name[1:] else name
        plain = re.fullmatch(r"[A-Za-z0-9_]+", name)
        return r"\mathit{" + name.replace("_", r"\_") + "}" if plain else r"\text{" + latex_text(name) + "}"

    def number(self, digits: str) -> str:
        return digits

    def gap(self) -> str:
        return r" \, "

    def row(self, *parts: str) -> str:
        return "".join(parts)

    def fenced(self, inside: str, fences: str = "()") -> str:
        left, right = (rf"\{side}{_FENCES[fences]} " for side in "lr") if fences in _FENCES else tuple(fences)
        tall = re.search(r"\\(frac|sum|prod|binom|left)", inside)
        return rf"\left{left}{inside}\right{right}" if tall else left + inside + right

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def sub(self, base: str, index: str) -> str:
        return f"{base}_{index}" if len(index) == 1 else f"{base}_{{{index}}}"

    def hat(self, name: str, wide: bool) -> str:
        return rf"\{'wide' * wide}hat{{{name}}}"

    def root(self, radicand: str) -> str:
        return rf"\sqrt{{{radicand}}}"


class MathML(Layout, MathMLPresentationPrinter):
    def _element(self, tag: str, *children: Element | str, **attributes: str) -> Element:
        element = self.dom.createElement(tag)
        for key, value in attributes.items():
            element.setAttribute(key, value)
        for child in children:
            # SymPy's text nodes are written as they are.
            element.appendChild(self.dom.createTextNode(html.escape(child)) if isinstance(child, str) else child)
        return element

    def sign(self, key: str) -> Element:
        return self.gap() if key == "times" else self._element("mo", _SIGNS[key][2])

    def word(self, key: str) -> Element:
        return self._element("mi", _WORDS[key][2] if key in _WORDS else key.replace("'", "′"))

    def name(self, name: str) -> Element:
        return self._element("mi", GREEK[name][1] if name in GREEK else name)

    def number(self, digits: str) -> Element:
        return self._element("mn", digits.replace("-", "−"))

    def gap(self) -> Element:
        return self._element("mspace", width="0.17em")

    def row(self, *parts: Element) -> Element:
        return parts[0] if len(parts) == 1 else self._element("mrow", *parts)

    def fenced(self, inside: Element, fences: str = "()") -> Element:
        tall = inside.tagName in _TALL or any(map(inside.getElementsByTagName, _TALL))
        left, right = (self._element("mo", each, stretchy=str(tall).lower()) for each in fences)
        return self._element("mrow", left, inside, right)

    def fraction(self, top: Element, bottom: Element) -> Element:
        return self._element("mfrac", top, bottom)

    def power(self, base: Element, exponent: Element) -> Element:
        return self._element("msup", base, exponent)

    def sub(self, base: Element, index: Element) -> Element:
        return self._element("munder" if base.tagName == "mo" else "msub", base, index)

    def hat(self, name: Element, wide: bool) -> Element:
        return self._element("mover", name, self._element("mo", "^"), accent="true")

    def root(self, radicand: Element) -> Element:
        return self._element("msqrt", radicand)
