"""A picture of some races: one panel for each, with a bar for each library's time."""

import math
import textwrap
from collections.abc import Mapping
from pathlib import Path

from timing import Timing, duration

OURS, THEIRS = "#c8501e", "#9aa5b1"


def draw(races: Mapping[str, Mapping[str, Timing]], path: Path) -> None:
    from matplotlib.figure import Figure

    rows = math.ceil(len(races) / 2)
    figure = Figure(figsize=(9, 2.1 * rows), layout="constrained")
    for place, (title, timings) in enumerate(races.items(), start=1):
        names = sorted(timings, key=lambda name: -timings[name].seconds)
        seconds = [timings[name].seconds for name in names]
        labels = [duration(time) for time in seconds]
        axes = figure.add_subplot(rows, 2, place)
        colours = [OURS if name.startswith("bagrs") else THEIRS for name in names]
        axes.bar_label(axes.barh(names, seconds, color=colours), labels, padding=3)
        axes.set_title(textwrap.fill(title, 46), loc="left", fontsize=10)
        axes.set(xticks=[], xlim=(0, 1.2 * seconds[0]))
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=100)
