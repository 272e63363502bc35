"""The density of a sum of n uniform values, which is the cardinal B-spline of order n (Schoenberg 1946)."""

import numpy as np

from thetahat.numerics.batch import Numbers
from thetahat.numerics.jets import Jet, pairs


def log_irwin_hall(z: Numbers, n: Numbers, *, wrt: tuple[int, ...] = ()) -> Jet:
    """Only z has derivatives, since n is a whole number."""
    from scipy.interpolate import BSpline

    z, orders = np.broadcast_arrays(z, np.rint(n))
    jet = np.full((1 + len(wrt) + len(pairs(len(wrt))), *z.shape), np.nan)
    for order in np.unique(np.rint(n)).astype(int).tolist():
        spline, rows = BSpline.basis_element(np.arange(order + 1.0), extrapolate=False), orders == order
        density = spline(z[rows])
        jet[0, rows] = np.log(np.nan_to_num(density))
        if wrt == (0,):
            slope, bend = (spline(z[rows], nu) / density for nu in (1, 2))
            jet[1, rows], jet[2, rows] = slope, bend - slope * slope
    return tuple(jet)
