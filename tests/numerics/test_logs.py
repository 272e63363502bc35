import math

import numpy as np
import pytest

from thetahat.numerics.logs import total_of_logs


@pytest.mark.parametrize("spread", [1e-9, 1.0, 30.0, 170.0])
def test_a_total_of_logs_is_right_whether_or_not_products_overflow(spread):
    y = np.exp(np.random.default_rng(0).normal(0, spread, 5003))
    with np.errstate(all="ignore"):
        assert total_of_logs(y) == pytest.approx(math.fsum(map(math.log, y)), abs=1e-13 * max(100 * spread, 1))
