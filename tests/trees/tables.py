"""Seeded tables whose columns are of the kinds that the engine searches differently."""

import bagrs
import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from trees.naive import CLASSIFICATION, REGRESSION

CRITERIA = [*CLASSIFICATION, *REGRESSION]


def _mostly_zero(rng, values, share=0.75):
    return np.where(rng.random(len(values)) < share, 0.0, values)


COLUMNS = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "two values": lambda rng, n: rng.integers(2, size=n),
    "few values": lambda rng, n: rng.integers(12, size=n),
    "about 256 values": lambda rng, n: rng.permutation(n) % rng.integers(254, 259),
    "many ties": lambda rng, n: (rng.exponential(size=n) ** 2).round(2),
    "mostly lowest": lambda rng, n: _mostly_zero(rng, rng.exponential(size=n)),
    "mostly middle": lambda rng, n: _mostly_zero(rng, rng.normal(size=n)),
    "mostly highest": lambda rng, n: _mostly_zero(rng, -rng.exponential(size=n)),
    "half zero": lambda rng, n: _mostly_zero(rng, rng.normal(size=n), share=0.5),
    "rare indicator": lambda rng, n: rng.random(n) < 0.03,
    "constant": lambda rng, n: np.full(n, 3.0),
}


def columns(rng, n_rows, kinds, missing=0.0):
    X = np.column_stack([COLUMNS[kind](rng, n_rows) for kind in kinds]).astype(float)
    X[rng.random(X.shape) < missing] = np.nan
    return X


def mixed(rng, n_rows, n_columns, missing=0.0):
    """Columns of every kind in turn."""
    return columns(rng, n_rows, np.resize(list(COLUMNS), n_columns), missing)


def wide_sparse(rng, n_rows, n_columns, density):
    return sparse.random_array(
        (n_rows, n_columns),
        density=density,
        format="csr",
        rng=rng,
        data_sampler=lambda size: rng.normal(size=size),
    )


def target(rng, X, criterion, *, classes=2, outputs=1, signal=1.0):
    """A noisy function of `X` that suits the criterion."""
    if outputs > 1:
        each = [
            target(rng, X, criterion, classes=classes + output, signal=signal)
            for output in range(outputs)
        ]
        return np.column_stack(each)
    ranks = rankdata(np.nan_to_num(X, nan=0.5), axis=0) / len(X)
    score = np.sin(6 * ranks) @ rng.normal(size=X.shape[1])
    score = signal * (score - score.mean()) / (score.std() + 1e-3) + rng.normal(size=len(X)) / 2
    if criterion in CLASSIFICATION:
        return score.argsort().argsort() * classes // len(X)
    if criterion == "poisson":
        counts = rng.poisson(np.exp(score.clip(-3, 3))).astype(float)
        counts[0] += 1  # The criterion refuses a target that is zero throughout.
        return counts
    return score


WEIGHTS = {
    "none": lambda rng, n: None,
    "integer": lambda rng, n: np.append(1, rng.integers(5, size=n - 1)),
    "real": lambda rng, n: rng.lognormal(size=n),
}


def estimator(family, criterion, library=bagrs, **options):
    """The classifier or the regressor of a family, whichever the criterion belongs to."""
    task = "Classifier" if criterion in CLASSIFICATION else "Regressor"
    return getattr(library, family + task)(criterion=criterion, **{"random_state": 0, **options})


def numbers(model, X):
    """What a model computes for `X`: class shares, or predictions."""
    if not hasattr(model, "predict_proba"):
        return model.predict(X)
    shares = model.predict_proba(X)
    return np.hstack(shares) if isinstance(shares, list) else shares
