"""The pivots of a studentized interval: replicates in units of their own standard errors."""

from typing import NamedTuple

import numpy as np

from bagrs import _core
from bagrs._bootstrap.checks import Floats
from bagrs._bootstrap.evaluator import Evaluator
from bagrs._runtime import progress_bar

# A standard error from this many resamples is off by about 7%.
INNER_RESAMPLES = 100


class Pivots(NamedTuple):
    scale: Floats  # the standard error of the estimate
    values: Floats


def pivots(
    statistic: Evaluator, error: Evaluator | None, replicates: Floats, standard_error: Floats
) -> Pivots:
    """Take standard errors from a closed form, else from `error`, else from a nested bootstrap.

    `replicates` are all the statistic's, failed ones included.
    """
    count = replicates.shape[-1]
    if closed_form := statistic.closed_form_errors(count):
        scale, errors = closed_form
    elif error is None:
        scale = standard_error
        replicates, errors = _on_each_resample(statistic, count, nested=True)
    else:
        scale, errors = error.estimate, error.replicates(count)
        if type(statistic) is not type(error):
            # A built-in's shortcut saw other draws than the callable did.
            replicates, _ = _on_each_resample(statistic, count, nested=False)
    deviations = replicates - statistic.estimate[..., None]
    with np.errstate(divide="ignore", invalid="ignore"):
        return Pivots(scale, np.where(deviations == 0, 0.0, deviations / errors))


def _on_each_resample(statistic: Evaluator, count: int, nested: bool) -> tuple[Floats, Floats]:
    """The statistic of each resample and, if `nested`, its bootstrap standard error."""
    replicates, errors = np.full((2, statistic.estimate.size, count), np.nan)
    with progress_bar(count, "resample", statistic.verbose) as bar:
        for replicate in range(count):
            inner = statistic.on([part.resampled(replicate) for part in statistic.parts])
            replicates[:, replicate] = inner.estimate.reshape(-1)
            if nested:
                components = inner.replicates(INNER_RESAMPLES).reshape(-1, INNER_RESAMPLES)
                errors[:, replicate] = [_deviation(values) for values in components]
            if bar:
                bar(replicate + 1)
    shape = (*statistic.estimate.shape, count)
    return replicates.reshape(shape), errors.reshape(shape)


def _deviation(values: Floats) -> float:
    values = values[~np.isnan(values)]
    return _core.replicate_spread(values, values[0])[0] if len(values) > 1 else np.nan
