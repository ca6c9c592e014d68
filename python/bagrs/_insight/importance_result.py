"""Permutation importances, as numbers, a table and a plot."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bagrs._plotting import as_typed, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_NAME = 40


class Importance:
    """Out-of-bag permutation importances. Print it for a sorted table.

    Attributes
    ----------
    names : list of str
        The columns or groups, in the order of `X` or of `features`.
    importances : ndarray of shape (names, members)
        What each member lost; NaN for a member with too few out-of-bag rows to be scored.
    importances_mean : ndarray of shape (names,)
    standard_error : ndarray of shape (names,)
        The noise in the mean that more members would remove. It leaves out how the mean would
        vary with another training sample. NaN if only one member was scored.
    measure : str
        What the numbers are, such as "rise in error rate".
    """

    def __init__(self, names: list[str], importances: NDArray[np.float64], measure: str) -> None:
        self.names = names
        self.importances = importances
        self.measure = measure
        scored = np.isfinite(importances)
        counts = scored.sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            self.importances_mean = importances.sum(axis=1, where=scored) / counts
            # These are squared errors already, so squaring them again could overflow.
            gaps = np.where(scored, importances - self.importances_mean[:, None], 0)
            self.standard_error = np.hypot.reduce(gaps, axis=1) / np.sqrt(counts * (counts - 1))

    def table(self, top: int | None = None) -> str:
        """The `top` most important columns, or all, as text."""
        shown = self._leaders(top)
        largest = np.nan_to_num(np.abs(self.importances_mean)).max()
        # Four digits of the largest figure, and as many decimals for all, so that they line up.
        style = ".3e"
        if largest == 0 or 1e-5 <= largest < 1e12:
            style = f"z,.{max(0, 3 - int(np.floor(np.log10(largest or 1))))}f"
        lines = [("", self.measure, "standard error")] + [
            (
                self._short_name(at),
                f"{self.importances_mean[at]:{style}}",
                f"{self.standard_error[at]:{style}}",
            )
            for at in shown
        ]
        first, second, third = (max(map(len, cells)) for cells in zip(*lines, strict=True))
        text = [f"{a:<{first}}  {b:>{second}}  {c:>{third}}" for a, b, c in lines]
        if hidden := len(self.names) - len(shown):
            text.append(f"and {hidden:,} more: print .table() for all")
        return "\n".join(text)

    def plot(self, ax: "Axes | None" = None, *, top: int | None = 20) -> "Axes":
        """Draw the `top` most important as bars, with two standard errors, and return the axes."""
        shown = self._leaders(top)[::-1]
        ax = axes_or_new(ax, (6, min(1 + 0.25 * len(shown), 60)))
        places = np.arange(len(shown))
        margins = 2 * np.nan_to_num(self.standard_error[shown])
        ax.barh(places, self.importances_mean[shown], xerr=margins, error_kw={"linewidth": 1})
        ax.set_yticks(places, [as_typed(self._short_name(at)) for at in shown])
        ax.set_ylim(-0.7, len(shown) - 0.3)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_xlabel(as_typed(f"{self.measure} when permuted"))
        return ax

    def __repr__(self) -> str:
        return self.table(top=30)

    def _leaders(self, top: int | None) -> NDArray[np.intp]:
        if top is not None and not (isinstance(top, int | np.integer) and top >= 1):
            raise ValueError(f"top must be None or a positive integer; got {top!r}")
        return np.argsort(-self.importances_mean, kind="stable")[:top]

    def _short_name(self, at: int) -> str:
        name = " ".join(self.names[at].split())
        return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."
