"""Results by name, which say what may have been meant by a name that they lack."""

from typing import TypeVar

from thetahat.errors import brief
from thetahat.io.names import folded, quoted

Value = TypeVar("Value")


class ByName(dict[str, Value]):
    """A `dict` in all but the wording of its `KeyError`."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Value:  # pandas would take `__missing__` for a default value
        try:
            return dict.__getitem__(self, name)
        except KeyError:
            meant = _meant(name, list(self)) if isinstance(name, str) else []
            hint = f"Did you mean {' or '.join(map(repr, meant[:4]))}? " * bool(meant)
            raise KeyError(f"There is no {brief(name)}. {hint}The names are {quoted(list(self)) or 'none'}.") from None


def _meant(typed: str, names: list[str]) -> list[str]:
    """The coefficients of a term that is named without its parameter, else those that use it, else the nearest."""
    import re
    from difflib import get_close_matches

    typed = folded(typed[:200])
    typed = "intercept" if typed in ("const", "(intercept)") else typed  # as statsmodels and R call it
    spelling = {folded(name): name for name in names}
    word = re.compile(rf"(?<!\w){re.escape(typed)}(?!\w)")
    found = [key for key in spelling if typed in (key, key.partition(":")[2])]
    found = found or [key for key in spelling if typed and word.search(key)] or get_close_matches(typed, spelling, 1)
    return [spelling[key] for key in found]
