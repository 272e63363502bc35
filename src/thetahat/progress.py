"""A line that shows what long work is doing. It appears only in a terminal: on the command line, or at Python's prompt.

The work only notes what it is at. A thread draws that, so the line keeps moving through a single long step.
"""

import sys
import threading
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")

wanted = ContextVar("progress", default=False)
_PATIENCE = 1.0  # seconds of work before a line is worth its flicker, and the time that Rich takes to import
_FRAME = 0.1  # seconds


@dataclass(eq=False)
class _Task:
    description: str
    total: int | None
    done: int = 0


class _Line(threading.Thread):
    def __init__(self, first: _Task) -> None:
        super().__init__(daemon=True)
        self.tasks, self.finished = [first], threading.Event()  # each within the one before

    def run(self) -> None:
        if self.finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress, TimeElapsedColumn

        columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
        options = {"transient": True, "auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
        with Progress(*columns, console=Console(stderr=True), **options) as progress:  # type: ignore[arg-type]
            progress.add_task("")
            (row,) = progress.tasks
            while (tasks := self.tasks.copy()) and not self.finished.is_set():
                # The outermost that counts its steps says most about what is left.
                task = next((each for each in tasks if each.total), tasks[-1])
                row.description, row.total, row.completed = escape(task.description), task.total, task.done
                progress.refresh()
                self.finished.wait(_FRAME)


_line: _Line | None = None


@contextmanager
def stage(description: str, total: int | None = None) -> Iterator[_Task]:
    """Around work that may be long, and prints nothing. Stages may be nested."""
    global _line
    task, asked = _Task(description, total), wanted.get() or hasattr(sys, "ps1")
    if not (asked and threading.current_thread() is threading.main_thread() and sys.stderr.isatty()):
        yield task
        return
    if _line is None:
        _line = _Line(task)
        _line.start()
    else:
        _line.tasks.append(task)
    line = _line
    try:
        yield task
    finally:
        line.tasks.remove(task)
        if not line.tasks:
            _line = None
            line.finished.set()
            line.join()


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """A stage whose steps are counted. One step alone has no share of the work to show."""
    total = len(items) if total is None and isinstance(items, Sized) else total
    with stage(description, None if total == 1 else total) as task:
        for item in items:
            yield item
            task.done += 1
