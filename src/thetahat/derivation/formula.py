"""The derived formulas, evaluated on a sample."""

from thetahat.derivation.working import agrees, estimates, work
from thetahat.errors import InputError
from thetahat.estimation.outcome import SampleOutcome


def by_formula(outcome: SampleOutcome) -> dict[str, float] | None:
    """The values of the formulas for the sample's kinds of row, or None if they do not give its maximum.

    A formula says nothing of the samples that it fails on, such as a constant one, so the engine's fit judges it, and
    chooses among its roots and the ends of the space. The numbers returned are the formula's own.
    """
    working = work([outcome])
    if not working.solution.closed:
        missing = ", ".join(param.name for param in [*working.solution.left, *working.solution.level])
        raise InputError(f"There is no closed form for {missing} with data of this kind; use th.fit.")
    best = estimates(working.setting, outcome)
    for point in working.candidates(working.setting.data(outcome.sample)):
        if agrees(point, best, outcome):
            return {param.name: point[param] for param in best}
    return None
