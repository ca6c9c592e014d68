import contextlib
import itertools
import os
import re
import sys
from types import SimpleNamespace

import bagrs
import numpy as np
import pytest
from bagrs import _runtime

X, y = np.arange(80.0).reshape(40, 2), np.arange(40) % 2


def fit(**parameters):
    bagrs.RandomForestClassifier(30, **parameters).fit(X, y)


def bootstrap(statistic=lambda sample: sample.mean(), **parameters):
    bagrs.bootstrap(y, statistic, n_resamples=30, rng=0, **parameters)


def built_in(**parameters):
    bootstrap("mean", **parameters)


def nested(**parameters):
    bootstrap("median", method="studentized", **parameters)


@pytest.fixture
def seconds_per_step(monkeypatch):
    """Sets how far the bar's clock moves each time that it is read."""

    def set_pace(seconds):
        clock = SimpleNamespace(monotonic=itertools.count(0, seconds).__next__)
        monkeypatch.setattr(_runtime, "time", clock)

    return set_pace


def shown_in_a_terminal(work):
    termios = pytest.importorskip("termios")
    screen, device = os.openpty()
    termios.tcsetwinsize(device, (24, 100))
    with open(device, "w", encoding="utf-8") as terminal, contextlib.redirect_stderr(terminal):
        work()
        print("end", file=terminal, flush=True)
        shown = b""
        while not shown.endswith(b"end\r\n"):
            shown += os.read(screen, 4096)
    os.close(screen)
    return shown.decode().removesuffix("end\r\n")


@pytest.mark.parametrize(("work", "unit"), [(fit, "tree"), (bootstrap, "resample")])
def test_long_work_shows_a_bar_in_a_terminal(seconds_per_step, work, unit):
    seconds_per_step(3)
    assert re.search(rf"\d+/30 \[\d\d:\d\d<.*{unit}", shown_in_a_terminal(work))


@pytest.mark.parametrize("work", [fit, bootstrap])
def test_quick_work_shows_none(seconds_per_step, work):
    seconds_per_step(0)
    assert shown_in_a_terminal(work) == ""


@pytest.mark.parametrize("work", [fit, bootstrap])
def test_long_work_is_silent_in_a_pipe(seconds_per_step, work):
    seconds_per_step(3)
    reading, writing = os.pipe()
    with open(writing, "w") as pipe, contextlib.redirect_stderr(pipe):
        work()
    with open(reading) as pipe:
        assert pipe.read() == ""


def test_a_notebook_counts_as_a_terminal(seconds_per_step, monkeypatch, capsys):
    seconds_per_step(3)
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    fit()
    assert "/30" in capsys.readouterr().err


@pytest.mark.parametrize("work", [fit, bootstrap, built_in, nested])
def test_verbose_forces_a_bar_with_the_time_left(capsys, work):
    work(verbose=True)
    output = capsys.readouterr()
    assert re.search(r"30/30 \[\d\d:\d\d<00:00", output.err)
    assert "/100" not in output.err  # the inner resamples of a nested bootstrap
    assert output.out == ""


@pytest.mark.parametrize("work", [fit, bootstrap, built_in, nested])
def test_verbose_forbids_the_bar(seconds_per_step, work):
    seconds_per_step(3)
    assert shown_in_a_terminal(lambda: work(verbose=False)) == ""


@pytest.mark.parametrize("work", [fit, bootstrap])
def test_verbose_is_checked(work):
    with pytest.raises(ValueError, match=r"verbose.*'no'"):
        work(verbose="no")
