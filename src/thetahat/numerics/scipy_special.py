"""The functions of `scipy.special`, which is imported when one is first called.

That import takes a third of the time of a small job on the command line, and many fits need none of them.
"""

from functools import cache, partial
from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return globals().setdefault(name, partial(_call, name))


def _call(name: str, *args: Any, **options: Any) -> Any:
    return _function(name)(*args, **options)


@cache
def _function(name: str) -> Any:
    globals()[name] = function = getattr(import_module("scipy.special"), name)  # which later look-ups find at once
    return function
