"""A derivation as terminal text, Markdown, LaTeX, HTML and plain data."""

import html
import itertools
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from thetahat.derivation.board import Grid, Math, Prose, Step
from thetahat.derivation.notation import InOrder
from thetahat.render.derivation.escape import latex_text, markdown_text
from thetahat.render.derivation.layout import Layout
from thetahat.render.derivation.mathematics import Latex, MathML, Text
from thetahat.render.summary import SummaryTable
from thetahat.render.text import printable, table_text

_WIDTH, _INDENT = 100, "   "
_LATEX_LINE = 105  # characters of plain text that fit across a page, roughly
_TABLE = '<table style="margin: auto; border-spacing: 1.2em 0.2em; text-align: right">'
_GLUE = "\N{NO-BREAK SPACE}"


def _prose(prose: Prose, text: Callable[[str], str], math: Callable[[Math], str]) -> str:
    runs = itertools.groupby(prose.parts, key=lambda part: isinstance(part, str))
    return "".join(text("".join(map(str, run))) if plain else "".join(map(math, run)) for plain, run in runs)  # type: ignore[arg-type]


def _heading(number: int, step: Step) -> str:
    return f"{number}. {step.title}"


def math_text(math: Math) -> str:
    return printable("".join(Text().sides(math.parts)))


def math_latex(math: Math) -> str:
    return "".join(Latex().sides(math.parts))


def _pieces(math: Math, printer: Layout, join: Callable[[list[Any]], str] = "".join) -> Iterator[str]:
    """The places where a long equation may be broken: before a relation, and between terms."""
    sign: list[Any] = []
    for part in math.parts:
        if isinstance(part, str):
            sign = [printer.sign(part)]
        elif part.is_Add or isinstance(part, InOrder):
            for i, (minus, term) in enumerate(printer.signed_terms(part)):
                signs = [printer.sign("-" if minus else "+")] if i else sign + [printer.sign("negative")] * minus
                yield join([*signs, term])
        else:
            yield join(sign + printer.sides([part]))


def _lines(math: Math, printer: Layout, width: int) -> list[str]:
    lines, used = [""], 0
    for piece, plain in zip(_pieces(math, printer), _pieces(math, Text())):
        if used > 24 and used + len(plain) > width:
            lines.append("")
            used = 6
        lines[-1] += piece
        used += len(plain)
    return lines


def as_text(title: str, steps: Sequence[Step]) -> str:
    blocks = [printable(title)]
    for number, step in enumerate(steps, 1):
        blocks.append(_heading(number, step))
        for shown, items in itertools.groupby(step.items, key=type):
            texts = [_item_text(item) for item in items]
            blocks.append(
                textwrap.indent(
                    ("\n" if shown is Math else "\n\n").join(texts), _INDENT if shown is Prose else _INDENT + "    "
                )
            )
    return "\n\n".join(blocks)


def _item_text(item: Prose | Math | Grid) -> str:
    if isinstance(item, Math):
        return "\n     ".join(map(printable, _lines(item, Text(), _WIDTH - 7)))
    if isinstance(item, Grid):
        header, *rows = _cells(item, printable, math_text)
        return table_text(SummaryTable(header, rows, range(len(header))))
    text = _prose(item, printable, lambda math: math_text(math).replace(" ", _GLUE))
    return textwrap.fill(text, _WIDTH - len(_INDENT), break_on_hyphens=False, break_long_words=False).replace(
        _GLUE, " "
    )


def _cells(grid: Grid, text: Callable[[str], str], math: Callable[[Math], str]) -> list[list[str]]:
    return [[_prose(cell, text, math) for cell in row] for row in grid.rows]


def _inline_latex(math: Math) -> str:
    return f"${math_latex(math).strip()}$"


def _displayed_latex(math: Math) -> str:
    lines = _lines(math, Latex(), _LATEX_LINE)
    return lines[0] if len(lines) == 1 else r"\begin{aligned} &" + r" \\ &\quad {}".join(lines) + r" \end{aligned}"


def _harmless(latex: str) -> str:
    """A Markdown reader that knows no mathematics sees the LaTeX as text, so it must hold no tag and no link."""
    return re.sub(r"\]\}?(?=\()", r"\g<0>{}", latex.replace(" < ", r" \lt ").replace(" > ", r" \gt "))


def as_markdown(title: str, steps: Sequence[Step]) -> str:
    def inline(math: Math) -> str:
        return _harmless(_inline_latex(math))

    blocks = [f"### {markdown_text(title)}"]
    for number, step in enumerate(steps, 1):
        blocks.append(f"#### {_heading(number, step)}")
        for item in step.items:
            if isinstance(item, Math):
                blocks.append(f"$$\n{_harmless(_displayed_latex(item))}\n$$")
            elif isinstance(item, Grid):
                header, *rows = _cells(item, markdown_text, inline)
                blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, ["--:"] * len(header), *rows)))
            else:
                blocks.append(_prose(item, markdown_text, inline))
    return "\n\n".join(blocks) + "\n"


def as_latex(title: str, steps: Sequence[Step], document: bool) -> str:
    blocks = [rf"\section*{{{latex_text(title)}}}"]
    for number, step in enumerate(steps, 1):
        blocks.append("\n" + rf"\subsection*{{{_heading(number, step)}}}")
        for item in step.items:
            if isinstance(item, Math):
                blocks.append(rf"\[ {_displayed_latex(item)} \]")
            elif isinstance(item, Grid):
                header, *rows = (" & ".join(row) + r" \\" for row in _cells(item, latex_text, _inline_latex))
                table = [rf"\begin{{tabular}}{{{'r' * len(item.rows[0])}}}", header, r"\hline", *rows, r"\end{tabular}"]
                blocks += [r"\begin{center}", *table, r"\end{center}"]
            else:
                blocks.append(_prose(item, latex_text, _inline_latex))
    if document:
        preamble = [r"\documentclass{article}", r"\usepackage{amsmath}", r"\usepackage[margin=2.5cm]{geometry}"]
        blocks = [*preamble, r"\begin{document}", *blocks, r"\end{document}"]
    return "\n".join(blocks) + "\n"


def _mathml(math: Math) -> str:
    inside = "".join(side.toxml() for side in MathML().sides(math.parts))
    return f"<math><mrow>{inside}</mrow></math>"


def _displayed_mathml(math: Math) -> str:
    """In pieces, since a browser breaks no line inside mathematics. The empty name keeps a first sign's spacing."""
    first, *rest = _pieces(math, MathML(), lambda parts: "".join(part.toxml() for part in parts))
    pieces = [first, *(f"<mi></mi>{piece}" for piece in rest)]
    return "<wbr/>".join(f'<math displaystyle="true" style="margin: 0.2em 0"><mrow>{p}</mrow></math>' for p in pieces)


def as_html(title: str, steps: Sequence[Step]) -> str:
    blocks = ['<section class="derivation">', f"<h3>{html.escape(title)}</h3>"]
    for number, step in enumerate(steps, 1):
        blocks.append(f"<h4>{html.escape(_heading(number, step))}</h4>")
        for item in step.items:
            if isinstance(item, Math):
                blocks.append(
                    f'<div style="overflow-x: auto; padding: 0.2em 0 0.2em 4%">{_displayed_mathml(item)}</div>'
                )
            elif isinstance(item, Grid):
                cells = _cells(item, html.escape, _mathml)
                tags = ["th", *["td"] * len(cells)]
                rows = ("".join(f"<{tag}>{cell}</{tag}>" for cell in row) for tag, row in zip(tags, cells))
                blocks.append(_TABLE + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>")
            else:
                blocks.append(f"<p>{_prose(item, html.escape, _mathml)}</p>")
    return "\n".join([*blocks, "</section>"]) + "\n"


def step_record(step: Step) -> dict[str, Any]:
    def record(item: Prose | Math | Grid) -> dict[str, Any]:
        if isinstance(item, Math):
            return {"kind": "equation", "text": math_text(item), "latex": math_latex(item)}
        if isinstance(item, Grid):
            header, *rows = _cells(item, str, math_text)
            return {"kind": "table", "header": header, "rows": rows}
        return {"kind": "text", "text": _prose(item, str, math_text)}

    return {"title": step.title, "proved": step.proved, "items": [record(item) for item in step.items]}
