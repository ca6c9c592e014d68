"""Partial dependence, as numbers, a table and a plot."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bagrs._plotting import as_typed, axes_or_new
from bagrs._table import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEVELS_NAMED = 40
_MOST_CURVES_NAMED = 10  # the colours that matplotlib cycles through


class PartialDependence:
    """The mean prediction at each value of one column.

    Attributes
    ----------
    name : str
        The column.
    grid : ndarray of shape (values,)
        The values tried, as `X` spells them. A missing value is NaN, NaT or None.
    average : ndarray of shape (values,), (values, outputs) or (values, classes)
        The mean of `predict`, or of `predict_proba`; a list for a classifier of several outputs.
    """

    def __init__(
        self,
        name: str,
        grid: NDArray[Any],
        average: Any,
        *,
        column: Column,
        points: NDArray[np.float64],
        curves: list[tuple[str, NDArray[np.float64]]],
        are_shares: bool,
    ) -> None:
        self.name = name
        self.grid = grid
        self.average = average
        self._column = column
        self._points = points  # the grid, encoded
        self._curves = curves
        self._are_shares = are_shares

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a line for a scale or dots for levels, and return the axes.

        Of two classes only the second is drawn. A dashed line is the mean for a missing value.
        """
        ax = axes_or_new(ax, (6, 3.5))
        curves = self._curves[1:] if self._are_shares and len(self._curves) == 2 else self._curves
        if self._column.kind in ("category", "boolean"):
            self._draw_levels(ax, curves)
        else:
            self._draw_scale(ax, curves)
        if not self._are_shares:
            ax.set_ylabel("mean prediction")
        else:
            of = f" of {curves[0][0]}" if len(curves) == 1 else ""
            ax.set_ylabel(as_typed(f"mean probability{of}"))
        ax.grid(alpha=0.3)
        return ax

    def _draw_levels(self, ax: "Axes", curves: list[tuple[str, NDArray[np.float64]]]) -> None:
        places, step = np.arange(len(self.grid)), -(-len(self.grid) // _MOST_LEVELS_NAMED)
        lines = [ax.plot(places, means, "o")[0] for _, means in curves]
        labels = [as_typed(label[:30]) for label in self._labels()[::step]]
        ax.set_xticks(places[::step], labels, rotation=90 if len("".join(labels)) > 40 else 0)
        ax.set_xlim(-0.5, len(places) - 0.5)
        ax.set_xlabel(as_typed(self.name))
        _name_curves(ax, lines, curves, None)

    def _draw_scale(self, ax: "Axes", curves: list[tuple[str, NDArray[np.float64]]]) -> None:
        missing = np.isnan(self._points)
        order = np.argsort(self._points)[: np.count_nonzero(~missing)]
        places, is_date = self._points[order], self._column.kind == "date"
        places = self._column.decode(places) if is_date else places
        lines = [ax.plot(places, means[order], marker=".")[0] for _, means in curves]
        dashed = None
        if missing.any():
            for line, (_, means) in zip(lines, curves, strict=True):
                dashed = ax.axhline(means[missing][0], color=line.get_color(), linestyle="--")
        if is_date:
            ax.tick_params(axis="x", labelrotation=30)
        ax.set_xlabel(as_typed(self.name) + " (seconds)" * (self._column.kind == "duration"))
        _name_curves(ax, lines, curves, dashed)

    def _labels(self) -> list[str]:
        def label(point: float) -> str:
            if np.isnan(point):
                return "(missing)"
            return str(point > 0.5) if self._column.kind == "boolean" else self._column.show(point)

        return [label(point) for point in self._points.tolist()]

    def __repr__(self) -> str:
        several = self._are_shares or len(self._curves) > 1
        columns = [[self.name, *self._labels()]] + [
            [name if several else "mean prediction", *(f"{mean:.6g}" for mean in means)]
            for name, means in self._curves
        ]
        widths = [max(map(len, cells)) for cells in columns]
        return "\n".join(
            "  ".join(map(str.rjust, line, widths)) for line in zip(*columns, strict=True)
        )


def _name_curves(ax: "Axes", lines: list[Any], curves: list[tuple[str, Any]], dashed: Any) -> None:
    named = [(line, as_typed(name)) for line, (name, _) in zip(lines, curves, strict=True)]
    entries = named if 1 < len(named) <= _MOST_CURVES_NAMED else []
    if dashed is not None:
        entries.append((dashed, "missing"))
    if entries:
        ax.legend(*zip(*entries, strict=True), loc="upper left", bbox_to_anchor=(1, 1))
