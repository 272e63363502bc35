"""Users' text, made safe for LaTeX and for Markdown."""

import re
import unicodedata

from thetahat.render.text import printable

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_NAMES = [*_SMALL.split(), *["Gamma", "Delta", "Theta", "Lambda", "Xi", "Sigma", "Phi", "Psi", "Omega"]]


def _letter(name: str) -> str:
    case = "SMALL" if name.islower() else "CAPITAL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


# By name and by the letter itself: its LaTeX and the letter.
GREEK = {key: ("\\" + name, _letter(name)) for name in _NAMES for key in (name, _letter(name))}

_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\textasciigrave{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "∞": r"$\infty$"},
    **{letter: f"${command}$" for command, letter in GREEK.values()},
}


def latex_text(text: str) -> str:
    """pdfLaTeX stops at a letter that it has no glyph for, so those beyond Latin-1 are written by their numbers."""
    return "".join(
        _LATEX.get(c) or (c if c.isascii() or (c.isalpha() and c <= "ÿ" and c not in "ÐðÞþ") else f"U+{ord(c):04X}")
        for c in printable(text)
    )


def markdown_text(text: str) -> str:
    """Brackets are left alone where they cannot make a link, since \\[ opens mathematics in a notebook."""
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*$|~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return re.sub(r"\](?=[(\[:])", "&#93;", text)
