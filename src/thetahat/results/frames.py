"""Tables in the data frame library that the user has."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def frame(columns: Mapping[str, Any]) -> Any:
    return import_module("pandas" if find_spec("pandas") else "polars").DataFrame(dict(columns))
