"""Output files, written whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from thetahat.errors import InputError


def destination(path: str | PathLike[str], inputs: Iterable[Path] = ()) -> Path:
    """Where the output will go. Ask before long work, so that a bad path is refused at once."""
    if not isinstance(path, (str, PathLike)):
        raise InputError(f"The path to write must be a string or a Path; it is of type {type(path).__name__}.")
    try:
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{os.fspath(path)!r} is a folder or a device; name a file to write.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
        if target.exists() and any(each.exists() and target.samefile(each) for each in inputs):
            raise InputError(f"{path} is the input, and would be overwritten. Name another file.")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied.")
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot write {path}: {error}.") from None
    return target


def write_whole(target: Path, content: bytes) -> None:
    """`target` comes from `destination`."""
    draft = target.with_name(f".thetahat-{secrets.token_hex(6)}")
    try:
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
