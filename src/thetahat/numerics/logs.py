"""Adding up logarithms with a quarter of the calls of `log`."""

import numpy as np

from thetahat.numerics.batch import Numbers

_LONG = 2000  # values


def total_of_logs(y: np.ndarray) -> Numbers:
    """Of positive values, along the last axis, which a batch keeps."""
    if y.ndim > 1 or len(y) < _LONG:
        return np.log(y).sum(-1, keepdims=y.ndim > 1)
    quarters = y[: len(y) // 4 * 4].reshape(4, -1)
    products = quarters[0] * quarters[1]
    products *= quarters[2]
    products *= quarters[3]
    if not 1e-150 < products.min() <= products.max() < 1e150:  # or one may have lost digits on its way
        return np.log(y).sum()
    return np.log(products, out=products).sum() + np.log(y[quarters.size :]).sum()
