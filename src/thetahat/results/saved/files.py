"""Writing a saved fit, and reading one."""

import json
import os
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from thetahat import __version__
from thetahat.data.origin import Origin
from thetahat.errors import InputError, brief
from thetahat.render.files import destination, write_whole
from thetahat.results.distribution import quietly
from thetahat.results.fit import Fit
from thetahat.results.saved.fits import restored_fit, saved_fit
from thetahat.results.saved.layout import FORMAT, VERSION, SavedFit
from thetahat.results.saved.typed_json import as_json, checked, keys_of

MAX_BYTES = 1_000_000_000  # the largest model that can be fitted takes about half of it
_HEAD = 4096


@quietly
def contents(fit: Fit) -> bytes:
    """They have been read back, so that no fault waits to be found until the data are gone."""
    heading = {"format": FORMAT, "format_version": VERSION, "written_by": f"thetahat {__version__}"}
    text = as_json(heading | keys_of(saved_fit(fit))) + "\n"
    _parsed(text, "This fit cannot be saved. Its file")
    return text.encode()


def write(fit: Fit, path: str | PathLike[str], inputs: Iterable[Path]) -> Path:
    write_whole(target := destination(path, inputs), contents(fit))
    return target


@quietly
def read(path: str | PathLike[str]) -> Fit:
    if not isinstance(path, str | PathLike):
        raise InputError(f"The path of a saved fit must be a string or a Path; it is of type {type(path).__name__}.")
    name = os.fspath(path)
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(_HEAD)
            if b"{" not in content:  # such as a large table that was named in its place
                raise InputError(f"{name} is not a saved fit, which fit.save() or --save writes as JSON.")
            content += file.read(MAX_BYTES)
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} has more than {MAX_BYTES:,} bytes, and no saved fit is so large.")
    fit = _parsed(content, name)
    fit._source.origin = Origin.of("load", {"path": path})
    return fit


def _parsed(content: str | bytes, name: str) -> Fit:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a saved fit, or is damaged: it is not valid JSON ({error}).") from None
    _take_heading(document, name)
    try:
        return restored_fit(checked(document, SavedFit))
    except InputError as error:
        raise InputError(f"{name} is damaged, or needs another version. {str(error).rstrip('.')}.") from None
    except (ValueError, LookupError, ArithmeticError, RecursionError) as error:  # such as knots that are out of order
        raise InputError(f"{name} is damaged, or needs another version. Its numbers make no model: {error}.") from None


def _take_heading(document: Any, name: str) -> None:
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        if isinstance(document, dict) and document.keys() >= {"format_version", "status", "params"}:
            raise InputError(
                f"{name} is a result as to_dict() or --format json gives it, which lacks what a model needs to answer."
                " Fit again, and write it with fit.save() or --save."
            )
        raise InputError(f'{name} is not a saved fit: it lacks "format": "{FORMAT}", which fit.save() writes.')
    version, writer = document.pop("format_version", None), document.pop("written_by", None)
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{name} is in version {version} of the format, and this release reads up to version {VERSION}. Upgrade"
            " thetahat to open it."
        )
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is damaged. format_version must be a whole number from 1, and is {brief(version)}.")
    if not isinstance(writer, str):
        raise InputError(f"{name} is damaged. written_by must be text, and is {brief(writer)}.")
