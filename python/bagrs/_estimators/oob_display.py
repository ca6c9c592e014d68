"""The out-of-bag report as text and as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from bagrs._estimators.arrays import Array, Floats
from bagrs._plotting import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bagrs._estimators.oob import OutOfBagReport

# A wider confusion matrix does not fit a terminal.
_MOST_CLASSES_SHOWN = 12


def report_text(report: "OutOfBagReport") -> str:
    facts = dict(report._settings)
    n_rows, unscored = len(report.counts), int((report.counts == 0).sum())
    facts["Rows"] = f"{n_rows:,}" + (f" ({unscored:,} never out of bag)" if unscored else "")
    error, baseline, classes = report.error, report.baseline_error, report._classes
    below: list[str] = []
    if classes is None:
        facts["Mean squared error"] = f"{error:.4g} (always guessing the mean: {baseline:.4g})"
        facts["RMSE"] = f"{np.sqrt(error):.4g}"
        if baseline > 0:
            facts["R²"] = f"{report.score():.4f}"
    else:
        facts["Error rate"] = f"{error:.2%} (always guessing the commonest class: {baseline:.2%})"
        if len(classes) == 1:
            rates = report.class_error
            if len(rates) > 1 and not np.isnan(rates).any():
                facts["AUC"] = (
                    f"{report.score('roc_auc' if len(rates) == 2 else 'roc_auc_ovr'):.4f}"
                )
            below = ["", *_class_lines(report, classes[0], rates)]
    width = max(map(len, facts))
    lines = [f"  {name:<{width}}  {value}" for name, value in facts.items()]
    return "\n".join(["Out-of-bag report", *lines, *below])


def _class_lines(report: "OutOfBagReport", labels: Array, rates: Floats) -> list[str]:
    names = [name if name.isprintable() else repr(name) for name in map(str, labels.tolist())]
    shown = ["-" if np.isnan(rate) else f"{rate:.2%}" for rate in rates]
    if len(names) > _MOST_CLASSES_SHOWN:
        worst = np.argsort(-rates, kind="stable")[:_MOST_CLASSES_SHOWN]
        heading = f"  Worst {len(worst)} of {len(names)} classes"
        return [heading, *_aligned([["class", "error"], *([names[k], shown[k]] for k in worst)])]
    weighted = report._weights is not None
    rows = [
        [name, *(f"{cell:.5g}" if weighted else str(cell) for cell in cells), rate]
        for name, cells, rate in zip(names, report.confusion_matrix, shown, strict=True)
    ]
    return _aligned([["true \\ predicted", *names, "class error"], *rows])


def _aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join(["", name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in rows]


def draw_curve(curve: Floats, is_rate: bool, ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax, (6, 3.5))
    ax.plot(np.arange(1, len(curve) + 1), curve, marker="o" if len(curve) == 1 else None)
    ax.set_xlabel("members")
    ax.set_ylabel("out-of-bag error rate" if is_rate else "out-of-bag mean squared error")
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.3)
    return ax
