"""Comparing a user's gradient with the differences of the log-likelihood, entry by entry.

No result rests on this check, since the gradient is believed only where values bear it out. It tells the user.
"""

import numpy as np

from thetahat.errors import InputError
from thetahat.likelihood.function import FunctionLikelihood
from thetahat.numerics.tolerances import ROUNDING

_STEPS = (1e-4, 1e-3, 1e-6)  # an entry is wrong only if it is so at each, since any one may meet noise or a corner
_TOLERANCE = 1e-4  # of the slope, or of what it changes by in a standard error; single precision passes
_MARGIN = 10.0  # times the error of the differences
_LISTED = 5


def check_gradient(likelihood: FunctionLikelihood, u: np.ndarray) -> None:
    function = likelihood.function
    if function.gradient is None or not len(u) or (here := likelihood.value(u)) == -np.inf:
        return
    values, stretch = likelihood.arguments(u), likelihood.parameters.jets(u)[1]
    try:
        given = function.slopes(values)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The gradient fails at {function.place(values)} with {error!r}.") from error

    wrong, seen = np.arange(len(u)), np.zeros(len(u))
    for step in _STEPS:
        axes = step * np.eye(len(u))[:, wrong]
        a, b, c, d = (likelihood.value(u[:, None] + times * axes) - here for times in (-2, -1, 1, 2))
        slopes = (a - 8 * b + 8 * c - d) / (12 * step)
        roughness = abs(d - 2 * c + 2 * b - a) + abs(a - 4 * b - 4 * c + d) + ROUNDING * (1 + abs(here))
        allowed = (_TOLERANCE * (abs(slopes) * step + abs(b + c) ** 0.5) + _MARGIN * roughness) / step
        if step == _STEPS[0]:
            seen = slopes / stretch
        wrong = wrong[np.isfinite(allowed) & ~(abs((given * stretch)[wrong] - slopes) <= allowed)]
        if not len(wrong):
            return
    names = function.arguments.names
    faults = [f"for {names[j]} it gives {given[j]:.6g} where the slope is {seen[j]:.6g}" for j in wrong[:_LISTED]]
    more = f"; and so for {len(wrong) - _LISTED} more" * (len(wrong) > _LISTED)
    raise InputError(
        f"The gradient is not that of the log-likelihood: {'; '.join(faults)}{more}. That is at"
        f" {function.place(values)}. Correct it, or leave it out."
    )
