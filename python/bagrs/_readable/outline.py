"""The nodes to show, in reading order. Nothing recurses: a tree can be thousands deep."""

import heapq
from typing import NamedTuple

from bagrs._readable.wording import Wording

# Deeper lines state their depth, or a long chain's text would grow with its square.
_DEEPEST_INDENT = 32


class Entry(NamedTuple):
    """A shown node. `leaves_below` counts the leaves of a branch that is cut short, else 0."""

    node: int
    depth: int
    parent: int | None  # a position in the outline
    condition: str
    is_last_child: bool
    is_leaf: bool
    leaves_below: int


def outline(
    wording: Wording,
    max_depth: int | None,
    max_leaves: int | None = None,
    max_levels: int | None = None,
) -> list[Entry]:
    """The shown nodes, depth first. Under `max_leaves`, nodes with more rows open first."""
    left, right = wording.tree["children_left"].tolist(), wording.tree["children_right"].tolist()
    rows = wording.tree["n_node_samples"].tolist()

    leaves = [1] * len(left)
    for node in reversed(range(len(left))):
        if left[node] >= 0:
            leaves[node] = leaves[left[node]] + leaves[right[node]]

    opened: set[int] = set()
    waiting = [(-rows[0], 0, 0)]
    while waiting and len(opened) + 1 != max_leaves:
        _, node, depth = heapq.heappop(waiting)
        if left[node] >= 0 and depth != max_depth:
            opened.add(node)
            for child in (left[node], right[node]):
                heapq.heappush(waiting, (-rows[child], child, depth + 1))

    entries: list[Entry] = []
    stack: list[tuple[int, int, int | None, str, bool]] = [(0, 0, None, "all rows", True)]
    while stack:
        node, depth, parent, condition, is_last = stack.pop()
        is_leaf = left[node] < 0
        below = 0 if is_leaf or node in opened else leaves[node]
        if node in opened:
            to_left, to_right = wording.conditions(node, max_levels)
            stack.append((right[node], depth + 1, len(entries), to_right, True))
            stack.append((left[node], depth + 1, len(entries), to_left, False))
        entries.append(Entry(node, depth, parent, condition, is_last, is_leaf, below))
    return entries


def as_text(wording: Wording, entries: list[Entry]) -> str:
    """One line for each entry, indented as a tree."""
    lines = []
    rails: list[str] = []
    for entry in entries:
        line = ""
        if entry.depth > _DEEPEST_INDENT:
            line = f"{''.join(rails)}[depth {entry.depth}] "
        elif entry.depth:
            del rails[entry.depth - 1 :]
            line = "".join(rails) + ("`-- " if entry.is_last_child else "|-- ")
            rails.append("    " if entry.is_last_child else "|   ")

        line += entry.condition
        facts = [wording.rows(entry.node), wording.shares(entry.node)]
        if entry.is_leaf:
            line += f" -> {wording.prediction(entry.node)}"
        elif wording.classes is None:
            facts.append(f"value {wording.prediction(entry.node)}")
        line += f"  ({'; '.join(filter(None, facts))})"
        if entry.leaves_below:
            line += f" ... {entry.leaves_below:,} leaves below"
        lines.append(line)
    return "\n".join(lines) + "\n"
