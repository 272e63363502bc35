"""Opening a saved fit."""

from os import PathLike

from thetahat.results.fit import Fit
from thetahat.results.saved.files import read


def load(path: str | PathLike[str]) -> Fit:
    """Open a fit that `Fit.save` wrote. Reading it runs no code.

    It prints, predicts for new rows and gives answers, with "wald_link" intervals. It has no rows, so whatever needs
    them, such as a profile interval, a plot or `check`, raises `InputError`.

    Raises:
        InputError: The file is no saved fit, is damaged, or is in a newer version of the format.
    """
    return read(path)
