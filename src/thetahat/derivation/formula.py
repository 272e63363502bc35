"""The derived formulas, evaluated on a sample."""

from thetahat.derivation.working import agrees, estimates, work
from thetahat.errors import InputError
from thetahat.estimation.result import Estimation


def by_formula(estimation: Estimation) -> dict[str, float] | None:
    """The values of the formulas for the sample's kinds of row, or None if they do not give its maximum.

    A formula says nothing of the samples that it fails on, such as a constant one, so the engine's fit judges it, and
    chooses among its roots and the ends of the space. The numbers returned are the formula's own.
    """
    working = work([estimation])
    setting, solution = working.setting, working.solution
    # Ends that two parameters share are proved outright, and the search cannot follow them.
    shared_ends = solution.shared_ends
    if not estimation.solution.has_estimate and not shared_ends:
        return None
    if not solution.closed:
        missing = ", ".join(param.name for param in solution.open)
        raise InputError(f"There is no closed form for {missing} with data of this kind; use th.fit.")
    for point in working.candidates(setting.data(estimation.sample)):
        values = {param.name: point[param] for param in setting.params}
        inside = all(setting.family.domains[name].contains(value) for name, value in values.items())
        if inside if shared_ends else agrees(point, estimates(setting, estimation), estimation):
            return values
    return None
