"""A bootstrap result as text and as a plot."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bagrs._bootstrap.checks import Floats
from bagrs._plotting import as_typed, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bagrs._bootstrap.result import BootstrapResult

_MOST_LINES = 20
_BINS = 50


def summary(result: "BootstrapResult", name: str, labels: list[str]) -> str:
    title = f"Bootstrap of {name}: {result.n_resamples:,} {result.scheme} resamples"
    if result.block_length is not None:
        lengths = " and ".join(
            f"{length:.4g}" for length in np.ravel(np.array(result.block_length))
        )
        title += f", block length {lengths}"
    if result.n_failed:
        title += f" ({result.n_failed:,} failed)"

    figures = [result.estimate, result.standard_error, result.bias, result.mse]
    columns = [np.ravel(values) for values in (*figures, *result.confidence_interval)]
    table = [["", "estimate", "std. error", "bias", "MSE", _interval_name(result)]]
    for label, estimate, *errors, low, high in zip(labels[:_MOST_LINES], *columns, strict=False):
        digits = _digits(estimate, errors[0])
        interval = f"[{low:.{digits}g}, {high:.{digits}g}]"
        table.append([label, f"{estimate:.{digits}g}", *(f"{x:.4g}" for x in errors), interval])
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in table]
    if len(labels) > _MOST_LINES:
        lines.append(f"... and {len(labels) - _MOST_LINES:,} more")
    return "\n".join([title, *lines])


def _digits(estimate: float, error: float) -> int:
    """Enough significant digits to show the error's first two."""
    if not 0 < error < abs(estimate) < math.inf:
        return 4
    return min(17, max(4, 2 + math.ceil(math.log10(abs(estimate)) - math.log10(error))))


def _interval_name(result: "BootstrapResult") -> str:
    return f"{100 * result.confidence_level:g}% {result.method} interval"


def plot(
    result: "BootstrapResult", labels: list[str], component: int | str, ax: "Axes | None"
) -> "Axes":
    if component not in labels and component not in range(len(labels)):
        raise ValueError(f"component must be a name or below {len(labels)}, got {component!r}")
    index = labels.index(component) if isinstance(component, str) else component
    replicates = result.bootstrap_distribution.reshape(len(labels), -1)[index]
    replicates = replicates[np.isfinite(replicates)]
    ax = axes_or_new(ax, (6, 3.5))
    ax.hist(replicates, bins=_bin_edges(replicates))
    ax.axvline(np.ravel(result.estimate)[index], color="black", label="estimate")
    limits = [np.ravel(limit)[index] for limit in result.confidence_interval]
    for number, limit in enumerate(filter(math.isfinite, limits)):
        ax.axvline(
            limit, color="C1", linestyle="--", label=None if number else _interval_name(result)
        )
    ax.set(xlabel=as_typed(labels[index]), ylabel="resamples")
    ax.legend()
    return ax


def _bin_edges(replicates: Floats) -> list[float]:
    """With a margin, so that replicates that differ by rounding alone still have bins."""
    low, high = (replicates.min(), replicates.max()) if len(replicates) else (0.0, 0.0)
    margin = max((high - low) / _BINS, 1e-13 * abs(high)) or 0.5
    return list(np.linspace(low - margin, high + margin, _BINS + 2))
