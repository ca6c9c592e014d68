"""The functions `bootstrap` and `resample`."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bagrs._bootstrap.built_in import BuiltIn, BuiltInEvaluator, recognise
from bagrs._bootstrap.callables import CallableEvaluator, Function
from bagrs._bootstrap.checks import Seed, check_count, check_number
from bagrs._bootstrap.design import Design, check_blocks, choose_scheme, draw_seeds, number_groups
from bagrs._bootstrap.evaluator import Evaluator
from bagrs._bootstrap.intervals import Request
from bagrs._bootstrap.parts import read_parts
from bagrs._bootstrap.result import BootstrapResult
from bagrs._bootstrap.samples import is_several
from bagrs._runtime import thread_count


def bootstrap(
    data: Any,
    statistic: str | BuiltIn | Callable[..., Any],
    *,
    n_resamples: int = 9999,
    scheme: str | None = None,
    groups: Any = None,
    block_length: float | Literal["auto"] = "auto",
    paired: bool | None = None,
    vectorized: bool | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    method: str | None = None,
    standard_error: Callable[..., Any] | None = None,
    nan_policy: str = "raise",
    rng: Seed = None,
    n_jobs: int | None = None,
    verbose: int | None = None,
) -> BootstrapResult:
    """Estimate the error of a statistic, and a confidence interval, by resampling.

    Parameters
    ----------
    data : array-like, series, frame, or a tuple of them
        One sample whose rows are the observations, or several samples.
    statistic : str, built-in or callable
        "mean", "median", "var", "std", "correlation", "ratio" (of sums), `quantile(q)` and
        `trimmed_mean(cut)` run in Rust, and so do numpy's `mean`, `median`, `var` and `std`. They
        work per column; on two samples they mean the first's value minus the second's. Any other
        callable gets one argument for each sample and returns a number, an array or a dictionary.
    n_resamples : int
    scheme : str, optional
        "iid", "stratified", "cluster", "poisson", "bayesian", "stationary", "circular" or
        "moving". The default is "iid", or "cluster" if `groups` is given. Under "bayesian" a
        callable gets `weights=`, which sum to one.
    groups : array-like, optional
        The stratum or cluster of each row; a tuple of arrays for independent samples.
    block_length : float or "auto"
        For the block schemes. "auto" is the longest `optimal_block_length` of the columns.
    paired : bool, optional
        Whether the rows of several samples belong together. Required if their lengths are equal.
    vectorized : bool, optional
        Whether a callable gets batches of resamples, with the observations on the last axis and
        `axis=-1`. By default it does if it takes `axis`, unless the data is a frame or the callable
        is a method of the series, such as `pandas.Series.median`.
    confidence_level : float
    alternative : {"two-sided", "less", "greater"}
        "less" gives an upper limit only, and "greater" a lower one.
    method : {"percentile", "basic", "normal", "BCa", "studentized"}, optional
        The default is BCa, or percentile for the Bayesian and block schemes.
    standard_error : callable, optional
        The statistic's standard error, for a studentized interval that has no closed form. It is
        called as a statistic is. Without it a nested bootstrap is run.
    nan_policy : {"raise", "omit", "propagate"}
        Refuse rows with a missing value, drop them, or hand them to the statistic.
    rng : int, numpy.random.Generator or None
        A seed fixes the result, whatever the number of threads.
    n_jobs : int, optional
        Threads. By default built-ins use all cores and callables the calling thread.
    verbose : bool, optional
        Whether to show progress bars. By default one appears after two seconds, in a terminal or
        notebook only.

    Returns
    -------
    BootstrapResult

    Examples
    --------
    >>> import bagrs
    >>> result = bagrs.bootstrap([94, 197, 16, 38, 99, 141, 23], "median", rng=0)
    >>> result.estimate
    94.0
    """
    n_resamples = check_count("n_resamples", n_resamples, 2)
    if not (verbose is None or (isinstance(verbose, int | np.integer | np.bool_) and verbose >= 0)):
        raise ValueError(f"verbose must be True, False or None, got {verbose!r}")
    built_in = recognise(statistic)
    if paired is None and built_in is not None and built_in.name == "correlation":
        # Two plain series can only be paired; two samples of pairs can be either.
        paired = _are_two_series(data) or None
    parts = read_parts(
        data,
        scheme=scheme,
        groups=groups,
        block_length=block_length,
        paired=paired,
        nan_policy=nan_policy,
        rng=rng,
    )
    request = Request.checked(confidence_level, method, alternative, parts[0].design.scheme)

    def bind(function: Any) -> CallableEvaluator:
        threads = 1 if n_jobs is None else thread_count(n_jobs)
        return CallableEvaluator(Function(function, vectorized, parts), parts, threads, verbose)

    evaluator: Evaluator = (
        BuiltInEvaluator(built_in, parts, thread_count(n_jobs), verbose)
        if built_in
        else bind(statistic)
    )
    if standard_error is not None and not callable(standard_error):
        raise ValueError(f"standard_error must be a callable, got {standard_error!r}")
    error = None if standard_error is None else bind(standard_error)
    if error is not None and error.estimate.shape != evaluator.estimate.shape:
        raise ValueError(
            f"standard_error returned shape {error.estimate.shape} for a statistic of shape "
            f"{evaluator.estimate.shape}"
        )
    return BootstrapResult(evaluator, error, n_resamples, request)


def _are_two_series(data: Any) -> bool:
    return is_several(data) and len(data) == 2 and all(np.ndim(item) == 1 for item in data)


def resample(
    n: int,
    n_resamples: int,
    *,
    scheme: str | None = None,
    groups: Any = None,
    block_length: float | None = None,
    rng: Seed = None,
) -> Iterator[NDArray[Any]]:
    """Draw resamples one at a time: those that `bootstrap` gives a callable for the same seed.

    Parameters
    ----------
    n : int
        The number of rows.
    n_resamples : int
    scheme, groups, rng
        As for `bootstrap`.
    block_length : float, optional
        Required for the block schemes; see `optimal_block_length`.

    Yields
    ------
    ndarray
        Row positions; for "bayesian", `n` weights that sum to one.
    """
    n, replicates = check_count("n", n, 1), range(check_count("n_resamples", n_resamples, 0))
    scheme = choose_scheme(scheme, groups, block_length)
    check_blocks(scheme, block_length, n)
    length = None if block_length is None else check_number("block_length", block_length)
    design = Design(scheme, n, number_groups(groups, n), length, *draw_seeds(rng, 1))
    if scheme == "bayesian":
        return (design.weights(replicate, 1)[0] for replicate in replicates)
    return map(design.resamples.rows, replicates)
