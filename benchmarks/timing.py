"""What the benchmark scripts share: loading tables, racing contenders and printing Markdown."""

import argparse
import gc
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

# Calls quicker than this are looped, so that the clock and cold caches do not decide the figure.
SHORTEST_SAMPLE = 0.02


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options that every script takes; a script may add its own."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, help="folder of NAME.csv.gz with a `target` column")
    options.add_argument("--threads", type=int, default=2)
    options.add_argument("--only", nargs="+", metavar="TEXT", help="rows whose name contains TEXT")
    return options


def selected(name: str, only: Iterable[str] | None) -> bool:
    """Whether `--only` keeps the row called `name`."""
    return only is None or any(text in name for text in only)


def load_table(folder: Path | None, name: str) -> tuple[pd.DataFrame, pd.Series] | None:
    """The columns and the target of a table as `read_csv` gives them; None without `--data`."""
    if folder is None:
        return None
    frame = pd.read_csv(folder / f"{name}.csv.gz", low_memory=False)
    return frame.drop(columns="target"), frame["target"]


@dataclass
class Timing:
    """A contender's median time for one call, and what its first call returned."""

    seconds: float
    result: Any


@dataclass
class Clocked:
    """What a contender returns if it keeps its own time, as one in another process must."""

    seconds: float
    result: Any


def _wait_for_quiet() -> None:
    """Some libraries' threads spin for a while after a call, on cores that the next one needs."""
    for _ in range(300):
        before = time.process_time()
        time.sleep(0.001)
        if time.process_time() - before < 0.0005:
            return


def _timed(call: Callable[[], Any], loops: int = 1) -> tuple[float, Any]:
    _wait_for_quiet()
    seconds = 0.0
    start = time.perf_counter()
    for _ in range(loops):
        result = call()
        if isinstance(result, Clocked):
            seconds, result = seconds + result.seconds, result.result
    return (seconds or time.perf_counter() - start) / loops, result


def race(
    contenders: Mapping[str, Callable[[], Any]],
    *,
    budget: float = 1.0,
    rounds: int = 5,
    warm_up: bool = False,
    keep: Callable[[Any], Any] = lambda result: result,
) -> dict[str, Timing]:
    """Time the contenders in turn, round after round, so that drift hits them alike.

    A contender drops out once it has used `budget` seconds, so a slow one runs once. For the
    others the first call only warms up. Set `warm_up` if a first call compiles code and must
    never count. `keep` reduces a result, off the clock: say, a large model to its test error.
    """
    gc.collect()
    first, results = {}, {}
    for name, call in contenders.items():
        if warm_up:
            call()
        first[name], result = _timed(call)
        results[name] = keep(result)
        del result

    spent = dict(first)
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            if spent[name] < budget:
                loops = max(1, int(SHORTEST_SAMPLE / first[name]))
                samples[name].append(_timed(call, loops)[0])
                spent[name] += samples[name][-1] * loops
    return {
        name: Timing(statistics.median(samples[name] or [first[name]]), results[name])
        for name in contenders
    }


def duration(seconds: float) -> str:
    """A time to three digits, in the unit that suits it."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


class Table:
    """A Markdown table, printed a row at a time."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)


class RaceTable:
    """A table of races, with how many times as fast bagrs is as the fastest peer.

    Contenders whose name starts with "bagrs" are ours, and each gets a ratio; the rest are peers.
    """

    def __init__(self, title: str, contenders: Iterable[str], label: str = "Workload") -> None:
        self._contenders = list(contenders)
        self._ratios: dict[str, dict[str, float]] = {
            name: {} for name in self._contenders if name.startswith("bagrs")
        }
        headings = [f"{name}: times the fastest peer" for name in self._ratios]
        self._table = Table(title, label, *self._contenders, *headings)

    def add(
        self, label: str, timings: Mapping[str, Timing], note: Callable[[Any], str] | None = None
    ) -> None:
        """Print a race. `note` turns a result into the text beside its time, such as an error."""
        cells = {
            name: duration(timing.seconds) + (f" ({note(timing.result)})" if note else "")
            for name, timing in timings.items()
        }
        peers = [timing.seconds for name, timing in timings.items() if name not in self._ratios]
        for name, ratios in self._ratios.items():
            if peers and name in timings:
                ratios[label] = min(peers) / timings[name].seconds
        self._table.row(
            label,
            *(cells.get(name, "-") for name in self._contenders),
            *(f"{r[label]:.1f}" if label in r else "-" for r in self._ratios.values()),
        )

    def summarise(self) -> None:
        """Print the geometric mean and the worst of the ratios."""
        for name, ratios in self._ratios.items():
            if ratios:
                worst = min(ratios, key=ratios.__getitem__)
                mean = statistics.geometric_mean(ratios.values())
                print(f"\n{name}: geometric mean {mean:.1f}, worst {ratios[worst]:.1f} ({worst})")
