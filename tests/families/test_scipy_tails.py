import numpy as np
import pytest
from scipy import stats
from scipy.stats._distr_params import distcont

from thetahat.families.from_scipy import from_scipy
from thetahat.families.scipy_tails import TAILS
from thetahat.likelihood.distribution import log_tail


@pytest.mark.parametrize("name", TAILS)
@pytest.mark.filterwarnings("ignore:The shape parameter of the erlang")
def test_each_formula_is_scipys_tail(name):
    family = from_scipy(getattr(stats, name))
    for shapes in (dict(distcont)[name], [0.6, 1.7], [3.0, -0.4]):
        params = dict(zip(family.params, np.array(shapes, float))) | {"loc": 1.5, "scale": 2.5}
        x = family.distribution.ppf([1e-5, 0.05, 0.3, 0.6, 0.97, 1 - 1e-5], **params)
        if not np.isnan(x).any():  # SciPy allows these shapes
            x = np.r_[x, -100.0, 1e3] if family.distribution.support(**params)[0] > -np.inf else x
            for upper, tail in ((True, family.distribution.sf), (False, family.distribution.cdf)):
                with np.errstate(all="ignore"):
                    assert np.exp(log_tail(family, x, params, upper)) == pytest.approx(tail(x, **params), 1e-7, 1e-15)
