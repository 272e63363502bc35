"""Values typed on the command line."""

from thetahat.data.sources.cells import ColumnReader, cells_of_list, whole_numbers_as_integers
from thetahat.data.sources.dialect import split_values
from thetahat.data.sources.options import File
from thetahat.data.table import Column
from thetahat.errors import InputError


def read_values(text: str, name: str) -> Column:
    items = split_values(text)
    if not items:
        raise InputError(f"No {name} were given. Write them like this: 2,0,3.")
    reader = ColumnReader(File(name, decimal=None if "," in "".join(items) else "."))
    reader.begin(name, items)
    cells = cells_of_list(items, reader.numeric, reader.decimal)
    return whole_numbers_as_integers(reader.read(cells, lambda position: f"value {position + 1}"))
