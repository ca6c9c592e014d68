"""One seed gives one model, however the work is done."""

import json
import os
import subprocess
import sys

import pytest
from trees.digests import digests


@pytest.fixture(scope="module")
def expected():
    return digests(n_jobs=1)


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_at_any_thread_count(expected, n_jobs):
    assert digests(n_jobs=n_jobs) == expected


def test_with_out_of_bag_accounts_off(expected):
    assert expected["out of bag"]
    assert digests(oob_score=False) == {"models": expected["models"], "out of bag": {}}


@pytest.mark.parametrize("level", ["scalar", "avx2", "avx512"])
def test_with_any_vector_instructions(expected, level):
    # The level is read once, so each needs a process of its own.
    environment = os.environ | {"BAGRS_SIMD": level, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-m", "trees.digests"], env=environment)
    assert json.loads(printed) == expected
