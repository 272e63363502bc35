import hard
import precise
import pytest

import thetahat as th


def verify(case):
    fit = th.fit(case.family, **case.keywords)
    assert fit.status == case.status
    if case.loglik is not None:
        assert fit.loglik == pytest.approx(case.loglik, abs=1e-6)
    if not fit.has_estimate:
        with pytest.raises(th.NoEstimateError):
            _ = fit.params
        return
    edge = case.edge or {}
    assert {name: fit.params[name] for name in edge} == edge
    names = [name for name in fit.params if name not in edge]
    hair_inside = fit.params | dict.fromkeys(edge, 1e-14)
    loglik, steps, errors = precise.newton_step(fit.family, hair_inside, names, case.keywords)
    assert fit.loglik == pytest.approx(loglik, abs=1e-6, rel=1e-9)
    for name, step, error in zip(names, steps, errors):
        assert abs(step) < 1e-5 * error + 1e-14 * abs(fit.params[name])
        assert fit.se[name] == pytest.approx(error, rel=1e-4)
    for name in edge:
        assert fit.score[name] < 0


@pytest.mark.parametrize("case", list(hard.cases()), ids=lambda case: case.name)
def test_hard_input(case):
    verify(case)
