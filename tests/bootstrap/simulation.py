"""Tolerances for simulated figures, and the schemes with their arguments."""

import numpy as np
from scipy import stats

SCHEMES = [
    "iid",
    "stratified",
    "cluster",
    "poisson",
    "bayesian",
    "stationary",
    "circular",
    "moving",
]
# Two-sided, this many standard errors are exceeded once in 16,000 times.
SIGMAS = 4


def scheme_options(scheme, n):
    if scheme in ("stratified", "cluster"):
        return {"scheme": scheme, "groups": np.sqrt(4 + np.arange(n) * 7 % n).astype(int)}
    if scheme in ("stationary", "circular", "moving"):
        return {"scheme": scheme, "block_length": 3}
    return {"scheme": scheme}


def assert_mean(values, expected):
    values = np.asarray(values, dtype=float)
    error = values.std() / np.sqrt(len(values))
    assert abs(values.mean() - expected) <= SIGMAS * error, (values.mean(), expected, error)


def assert_standard_error(result, expected):
    replicates = result.bootstrap_distribution
    np.testing.assert_allclose(result.standard_error, replicates.std(ddof=1))
    assert_mean((replicates - replicates.mean()) ** 2, expected**2)


def assert_same_law(first, second):
    """Rounded, so that the last bits do not split an atom."""
    first, second = (np.round(values + 1 / np.pi, 8) for values in (first, second))
    assert stats.ks_2samp(first, second, method="asymp").pvalue > 2 * stats.norm.sf(SIGMAS)
