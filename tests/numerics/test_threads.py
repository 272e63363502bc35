import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import thetahat as th


@pytest.mark.parametrize("family", ["weibull", "gamma"])
def test_the_number_of_threads_changes_no_digit(family):
    x = np.random.default_rng(0).weibull(1.5, 2_912_345)
    found = []
    for count in (1, 2, 3):
        with th.threads(count):
            fit, groups = th.fit(family, x), th.fit_groups(family, x, by=np.arange(len(x)) // 50)
            found.append((fit.params, fit.se, fit.loglik, groups.params["shape"].tolist()))
    assert found[0] == found[1] == found[2]


def test_nor_does_it_in_a_regression():
    rng = np.random.default_rng(1)
    data = {f"x{j}": rng.normal(size=400_000) for j in range(40)}
    formula = "y ~ " + " + ".join(data)
    data["y"] = rng.poisson(np.exp(0.3 * data["x0"]))
    found = []
    for count in (1, 3):
        with th.threads(count), threadpool_limits(count):
            fit = th.regress("poisson", formula, data)
            found.append((fit.params, fit.se, fit.loglik))
    assert found[0] == found[1]


def test_a_bad_limit_is_refused():
    with pytest.raises(th.InputError, match="whole number"), th.threads(0):
        pass
