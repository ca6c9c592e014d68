import sys

import pytest
from long_work.scripts import run_script

# Each allowance runs out at another stage: reading y, coding the table, or growing.
UNDER_A_LIMIT = """
    import resource
    import numpy as np, psutil
    import bagrs

    rng = np.random.default_rng(0)
    X, y = rng.random((1_000_000, 24), dtype=np.float32), rng.random(1_000_000)
    model = bagrs.RandomForestRegressor(4, n_jobs=2).fit(X[:100], y[:100])
    before = model.predict(X[:100])
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    for megabytes in (4, 16, 32, 64):
        limit = psutil.Process().memory_info().vms + megabytes * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (limit, hard))
        try:
            model.fit(X, y)
        except MemoryError:
            print("refused")
    print((model.predict(X[:100]) == before).all(), len(model.fit(X[:200], y[:200]).oob_.counts))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_table_too_large_to_code_raises_and_the_interpreter_lives():
    outcome = run_script(UNDER_A_LIMIT)
    assert outcome.returncode == 0, outcome.stderr
    assert outcome.stdout.split() == ["refused"] * 4 + ["True", "200"]
