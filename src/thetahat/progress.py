"""A progress bar for long work. The library shows none; the command line switches it on, for a terminal only."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

wanted = ContextVar("progress", default=False)
_PATIENCE = 0.5  # seconds of work before a bar is worth its flicker, and the time that Rich takes to import


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    if not (wanted.get() and sys.stderr.isatty()):
        yield from items
        return
    total = len(items) if total is None and hasattr(items, "__len__") else total  # type: ignore[arg-type]
    started, rest = time.monotonic(), iter(items)
    token = wanted.set(False)  # work inside this work shows no bar of its own
    try:
        for done, item in enumerate(rest, 1):
            yield item
            if time.monotonic() - started > _PATIENCE:
                yield from _with_bar(rest, description, total, done)
    finally:
        wanted.reset(token)


def _with_bar(items: Iterator[Item], description: str, total: int | None, done: int) -> Iterator[Item]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(escape(description), total=total, completed=done)
        for item in items:
            yield item
            progress.advance(task)
