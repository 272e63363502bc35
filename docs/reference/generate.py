"""A MkDocs hook that fills in the reference pages from the declarations, the docstrings and the commands."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any

import click

import thetahat as th
from thetahat.cli import main
from thetahat.families.labelled import FOR_LABELS
from thetahat.families.registry import FAMILIES
from thetahat.render.summaries.families import family_summary

CONSTRUCTED = (th.Family, th.File)
SECTIONS = {"Args": "Argument", "Attributes": "Attribute", "Raises": "Raises"}


def on_page_markdown(markdown: str, **_: Any) -> str:
    parts = {"families": families, "api": api, "commands": commands}
    return re.sub(r"<!-- generated: (\w+) -->", lambda match: "\n\n".join(parts[match[1]]()), markdown)


def table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def prose(text: str) -> str:
    """Plain text with `code` in it, on one line and with nothing else taken for Markdown."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"([*|\[])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    return "`".join(parts)


def families() -> Iterator[str]:
    named = FAMILIES | FOR_LABELS
    facts = {name: dict(family_summary(family).facts) for name, family in named.items()}
    rows = [
        [f"[{family!r}](#{name})", *(f"`{facts[name][key]}`" if key in facts[name] else "" for key in ("SciPy", "R"))]
        for name, family in named.items()
    ]
    yield table(["Family", "SciPy", "R"], rows)
    for name, told in facts.items():
        yield f"## {name}"
        yield prose(told.pop("About"))
        yield f"```text\n{told.pop('Model')}\n{told.pop('')}\n```"
        yield "\n".join(f"- **{label}:** {prose(text)}" for label, text in told.items())


def api() -> Iterator[str]:
    public = {name: getattr(th, name) for name in th.__all__}
    for name, function in public.items():
        if inspect.isfunction(function):
            yield from (f"## th.{name}", signature(function), *docstring(function))
    for name, kind in public.items():
        if inspect.isclass(kind):
            yield from described_class(f"th.{name}", kind)


def signature(function: Any) -> str:
    """As the source has it, since that keeps the names of type aliases."""
    (node,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    named = [*node.args.args, *filter(None, [node.args.vararg]), *node.args.kwonlyargs]
    arguments = [f"{'*' * (each is node.args.vararg)}{each.arg}: {ast.unparse(each.annotation)}" for each in named]
    for i, parameter in enumerate(inspect.signature(function).parameters.values()):
        arguments[i] += "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
    if node.args.kwonlyargs and not node.args.vararg:
        arguments.insert(len(node.args.args), "*")
    lines = "".join(f"    {argument},\n" for argument in arguments)
    return f"```py\nth.{node.name}(\n{lines}) -> {ast.unparse(node.returns)}\n```"


def call(name: str, function: Any) -> str:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return name + str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def paragraphs(item: Any) -> Iterator[str | tuple[str, list[tuple[str, str]]]]:
    """Each paragraph of a docstring: its text, or a section's heading with its entries."""
    for paragraph in (inspect.getdoc(item) or "").split("\n\n"):
        title, _, body = paragraph.partition(":\n")
        if title in SECTIONS:
            entries = (entry.partition(": ") for entry in re.split(r"\n(?=\S)", textwrap.dedent(body)))
            yield SECTIONS[title], [(f"`{name}`", prose(text)) for name, _, text in entries]
        else:
            yield prose(paragraph)


def docstring(item: Any) -> Iterator[str]:
    return (each if isinstance(each, str) else table([each[0], "Meaning"], each[1]) for each in paragraphs(item))


def in_a_cell(item: Any) -> str:
    told = ([each] if isinstance(each, str) else map(": ".join, each[1]) for each in paragraphs(item))
    return "<br>".join(line for lines in told for line in lines)


def described_class(title: str, kind: type) -> Iterator[str]:
    yield f"## {title}"
    yield from docstring(kind)
    if kind in CONSTRUCTED:
        return
    rows = {}
    if is_dataclass(kind):
        rows = {each.name: [f"`{each.name}`", ""] for each in fields(kind) if f" {each.name}: " not in kind.__doc__}
    for owner in kind.__mro__:
        for name, member in vars(owner).items() if owner.__module__.startswith("thetahat") else ():
            if isinstance(member, (property, cached_property)):
                rows.setdefault(name, [f"`{name}`", in_a_cell(member)])
            elif inspect.isfunction(member):
                rows.setdefault(name, [f"`{call(name, member)}`", in_a_cell(member)])
    public = [row for name, row in rows.items() if not name.startswith("_")]
    if explained := [row for row in public if row[1]]:
        yield table(["Member", "Meaning"], explained)
    if plain := [member for member, meaning in public if not meaning]:
        yield f"It {'also has' if explained else 'has'} {', '.join(plain)}."


def commands() -> Iterator[str]:
    top = click.Context(main, info_name="thetahat")
    for name in main.list_commands(top):
        command = main.get_command(top, name)
        context = click.Context(command, top, name)
        yield f"## thetahat {name}"
        yield f"```text\nthetahat {name} {' '.join(command.collect_usage_pieces(context))}\n```"
        yield from map(prose, inspect.cleandoc(command.help).split("\n\n"))
        if records := [each.get_help_record(context) for each in command.params if isinstance(each, click.Option)]:
            yield table(["Option", "Meaning"], ([f"`{option}`", prose(text)] for option, text in records))
