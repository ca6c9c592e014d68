"""Draws an outline from left to right, so that long names cost width once per level, not per leaf.

Everything is laid out in points from the measured size of the text, and the text scales with the
axes. So boxes cannot overlap, whatever size the figure is given later.
"""

import textwrap
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from bagrs._plotting import as_typed
from bagrs._readable.outline import Entry
from bagrs._readable.wording import Wording

_FONT_SIZE = 9.0
_LINE_HEIGHT = 12.0
_PADDING = 4.0
_LEVEL_GAP = 18.0
_BOX_GAP = 5.0
_LINE_LENGTH = 36
_MAX_LINES = 5
# Hinting makes text on screen a little wider than its outlines.
_WIDTH_ALLOWANCE = 1.06
_STRONGEST_TINT = 0.55


class _Box(NamedTuple):
    lines: list[tuple[str, str]]  # text and font weight
    width: float
    height: float


class _FittedText(Text):
    """Text whose size follows the scale of the axes, whose data units are points."""

    def draw(self, renderer: RendererBase) -> None:
        origin, corner = self.get_transform().transform([(0, 0), (1, 1)])
        scale = np.abs(corner - origin).min() / renderer.points_to_pixels(1.0)
        self.set_fontsize(_FONT_SIZE * float(scale))
        super().draw(renderer)


class Picture:
    """A laid-out tree."""

    def __init__(self, wording: Wording, entries: list[Entry]) -> None:
        self._wording, self._entries = wording, entries
        self._boxes = [_box(wording, entry) for entry in entries]
        self._widths = [0.0] * (1 + max(entry.depth for entry in entries))
        for entry, box in zip(entries, self._boxes, strict=True):
            self._widths[entry.depth] = max(self._widths[entry.depth], box.width)
        self._lefts = [0.0, *accumulate(width + _LEVEL_GAP for width in self._widths)]
        self._middles = _middles(entries, self._boxes)
        self._width = self._lefts[-1] - _LEVEL_GAP
        self._height = max(
            middle + box.height / 2 for middle, box in zip(self._middles, self._boxes, strict=True)
        )

    @property
    def inches(self) -> tuple[float, float]:
        """The size of a figure that shows the text at its natural size."""
        return self._width / 72 + 0.2, self._height / 72 + 0.2

    def draw(self, ax: Axes) -> None:
        """Fill `ax` with the tree."""
        ax.set_axis_off()
        ax.set(xlim=(-2, self._width + 2), ylim=(self._height + 2, -2))
        colours = _colours(self._wording, [entry.node for entry in self._entries])
        edges = []
        for entry, box, middle, colour in zip(
            self._entries, self._boxes, self._middles, colours, strict=True
        ):
            left, top = self._lefts[entry.depth], middle - box.height / 2
            style: dict[str, Any] = {"facecolor": colour, "edgecolor": "0.6", "linewidth": 0.6}
            if entry.is_leaf:
                style |= {"edgecolor": "0.15", "linewidth": 1.1}
            ax.add_patch(Rectangle((left, top), box.width, box.height, zorder=2, **style))
            for row, (line, weight) in enumerate(box.lines):
                baseline = top + _PADDING + row * _LINE_HEIGHT + _FONT_SIZE
                text = _FittedText(left + _PADDING, baseline, as_typed(line), usetex=False)
                text.set(fontweight=weight, color="black", parse_math=True, in_layout=False)
                ax.add_artist(text)
            if entry.parent is not None:
                start = self._lefts[entry.depth - 1] + self._boxes[entry.parent].width
                bend, level = left - _LEVEL_GAP / 2, self._middles[entry.parent]
                edges.append([(start, level), (bend, level), (bend, middle), (left, middle)])
        ax.add_collection(LineCollection(edges, colors="0.45", linewidths=0.8), autolim=False)


def _box(wording: Wording, entry: Entry) -> _Box:
    facts = wording.rows(entry.node)
    if entry.is_leaf:
        facts = f"\N{RIGHTWARDS ARROW} {wording.prediction(entry.node)} ({facts})"
    elif wording.classes is None:
        facts += f", value {wording.prediction(entry.node)}"
    parts = [(entry.condition, "bold"), (facts, "normal"), (wording.shares(entry.node), "normal")]
    if entry.leaves_below:
        parts.append((f"... {entry.leaves_below:,} leaves below", "normal"))
    lines = [(line, weight) for text, weight in parts for line in _wrap(text)]
    width = max(_text_width(line, weight) for line, weight in lines)
    return _Box(lines, width + 2 * _PADDING, len(lines) * _LINE_HEIGHT + 2 * _PADDING)


def _wrap(text: str) -> list[str]:
    lines = textwrap.wrap(text, _LINE_LENGTH, break_on_hyphens=False)
    # The end of a condition holds its threshold, so what must go is taken from the middle.
    return lines if len(lines) <= _MAX_LINES else [*lines[:2], "...", *lines[-2:]]


def _text_width(line: str, weight: Any) -> float:
    font = FontProperties(size=_FONT_SIZE, weight=weight)
    width, _, _ = text_to_path.get_text_width_height_descent(line, font, ismath=False)
    return float(width) * _WIDTH_ALLOWANCE


def _middles(entries: list[Entry], boxes: list[_Box]) -> list[float]:
    """Each box's vertical middle: level with its children's midpoint, and as high as it fits.

    Subtrees are placed from the leaves up. Each keeps its top and bottom edge at every depth,
    relative to its root, and two siblings are pushed together until those edges meet.
    """
    children: list[list[int]] = [[] for _ in entries]
    for at, entry in enumerate(entries):
        if entry.parent is not None:
            children[entry.parent].append(at)

    offsets = [0.0] * len(entries)
    edges: dict[int, list[tuple[float, float]]] = {}
    for at in reversed(range(len(entries))):
        edges[at] = [(-boxes[at].height / 2, boxes[at].height / 2)]
        if not children[at]:
            continue
        first, second = children[at]
        upper, lower = edges.pop(first), edges.pop(second)
        pairs = list(zip(upper, lower, strict=False))
        half = (max(above[1] - below[0] for above, below in pairs) + _BOX_GAP) / 2
        offsets[first], offsets[second] = -half, half
        edges[at] += [(above[0] - half, below[1] + half) for above, below in pairs]
        edges[at] += [(top - half, bottom - half) for top, bottom in upper[len(pairs) :]]
        edges[at] += [(top + half, bottom + half) for top, bottom in lower[len(pairs) :]]

    middles = [-min(top for top, _ in edges[0])]
    for at, entry in enumerate(entries):
        if entry.parent is not None:
            middles.append(middles[entry.parent] + offsets[at])
    return middles


def _colours(wording: Wording, nodes: list[int]) -> Any:
    """The first output as a tint: its class and how clear the lead is, or its size."""
    values = wording.tree["value"][nodes]
    palette = colormaps["tab10"]
    if wording.classes is None:
        halves = values[:, 0] / 2  # whose range cannot overflow
        strength = (halves - halves.min()) / (np.ptp(halves) or 1.0)
        hues = palette(np.zeros(len(nodes), dtype=int))
    else:
        shares = values[:, : len(wording.classes[0])]
        ranked = np.sort(np.pad(shares, ((0, 0), (1, 0))))
        strength = ranked[:, -1] - ranked[:, -2]
        hues = palette(shares.argmax(axis=1) % palette.N)
    return 1 - _STRONGEST_TINT * strength[:, None] * (1 - hues[:, :3])
