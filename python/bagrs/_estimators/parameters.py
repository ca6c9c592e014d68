"""The values that each parameter may take, and what they come to for a given table."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from sklearn.metrics import get_scorer_names
from sklearn.utils import check_random_state

from bagrs._estimators.targets import Targets

if TYPE_CHECKING:
    from bagrs._core import _GrowthOptions

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Size: TypeAlias = int | Literal["auto"]
OobScore: TypeAlias = bool | str | Callable[..., float]
ClassWeight: TypeAlias = str | Mapping[Any, float] | Sequence[Mapping[Any, float]] | None

BLOCK_SCHEMES = ("stationary", "circular", "moving")
# No table has more rows, so a larger limit on depth, leaves or rows means the same.
_LARGEST_COUNT = 2**31 - 1
_ENGINE_CRITERIA = {"log_loss": "entropy", "friedman_mse": "squared_error"}


class Allowed(NamedTuple):
    """One kind of value that a parameter takes."""

    words: str
    accepts: Callable[[Any], bool]


Rules: TypeAlias = dict[str, tuple[Allowed, ...]]


def is_integer(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def _is_float(value: object) -> bool:
    return isinstance(value, (float, np.floating))


def _fits_a_double(value: Any) -> bool:
    return math.isfinite(value) if _is_float(value) else int(value).bit_length() < 1024


def _integer(least: int) -> Allowed:
    return Allowed(f"an integer of at least {least}", lambda v: is_integer(v) and v >= least)


def _number(least: float, most: float = math.inf) -> Allowed:
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    return Allowed(
        f"a number {span}",
        lambda v: (_is_float(v) or is_integer(v)) and least <= v <= most and _fits_a_double(v),
    )


def _one_of(*names: str) -> Allowed:
    return Allowed(", ".join(map(repr, names)), lambda v: isinstance(v, str) and v in names)


_NONE = Allowed("None", lambda v: v is None)
_FLAG = Allowed("True, False", lambda v: isinstance(v, (bool, np.bool_)))
_FRACTION = Allowed("a fraction in (0, 1]", lambda v: _is_float(v) and 0 < v <= 1)
_BY_CLASS = Allowed("a dict, a list of dicts", lambda v: isinstance(v, (Mapping, list)))
_SEED = (
    Allowed("an integer from 0 to 2**64 - 1", lambda v: is_integer(v) and 0 <= v < 2**64),
    _NONE,
    Allowed(
        "a numpy RandomState or Generator",
        lambda v: isinstance(v, (np.random.RandomState, np.random.Generator)),
    ),
)

_GROWTH_RULES: Rules = {
    "max_depth": (_NONE, _integer(1)),
    "min_samples_split": (_integer(2), _FRACTION),
    "min_samples_leaf": (
        _integer(1),
        Allowed("a fraction in (0, 1)", lambda v: _is_float(v) and 0 < v < 1),
    ),
    "min_weight_fraction_leaf": (_number(0, 0.5),),
    "max_features": (_NONE, _one_of("sqrt", "log2"), _integer(1), _FRACTION),
    "max_leaf_nodes": (_NONE, _integer(2)),
    "min_impurity_decrease": (_number(0),),
    "ccp_alpha": (_number(0),),
    "monotonic_cst": (
        _NONE,
        Allowed("a list of -1, 0 and 1", lambda v: np.array(v, object).ndim == 1),
    ),
}

_ENSEMBLE_RULES: Rules = {
    "n_estimators": (
        Allowed(
            f"an integer from 1 to {_LARGEST_COUNT}",
            lambda v: is_integer(v) and 1 <= v <= _LARGEST_COUNT,
        ),
        _one_of("auto"),
    ),
    "bootstrap": (_FLAG,),
    "max_samples": (
        _NONE,
        _integer(1),
        Allowed("a positive fraction", lambda v: _is_float(v) and 0 < v <= _LARGEST_COUNT),
    ),
    "oob_score": (
        _FLAG,
        _one_of("auto"),
        Allowed("a metric function", callable),
        Allowed("a scorer's name", lambda v: isinstance(v, str) and v in get_scorer_names()),
    ),
    "scheme": (
        _NONE,
        _one_of("iid", "stratified", "balanced", "cluster", "bayesian", "poisson", *BLOCK_SCHEMES),
    ),
    "block_length": (_one_of("auto"), _NONE, _number(1)),
    "voting": (_one_of("soft", "hard"),),
    "keep_targets": (_FLAG,),
    "warm_start": (_FLAG,),
    "n_jobs": (
        _NONE,
        Allowed(
            "a non-zero count of threads", lambda v: is_integer(v) and 0 < abs(v) <= _LARGEST_COUNT
        ),
    ),
    "verbose": (_NONE, _FLAG, _integer(0)),
    "random_state": _SEED,
}

CLASS_CRITERIA: Rules = {"criterion": (_one_of("gini", "entropy", "log_loss"),)}
NUMBER_CRITERIA: Rules = {
    "criterion": (_one_of("squared_error", "absolute_error", "poisson", "friedman_mse"),)
}
TREE_RULES: Rules = {
    **_GROWTH_RULES,
    "splitter": (_one_of("best", "random"),),
    "ccp_alpha": (_number(0), _one_of("cv")),
    "class_weight": (_NONE, _one_of("balanced"), _BY_CLASS),
    "random_state": _SEED,
}
FOREST_RULES: Rules = {
    **_GROWTH_RULES,
    **_ENSEMBLE_RULES,
    "class_weight": (_NONE, _one_of("balanced", "balanced_subsample"), _BY_CLASS),
}
BAGGING_RULES: Rules = {
    **_ENSEMBLE_RULES,
    "estimator": (
        _NONE,
        Allowed(
            "an estimator instance with fit and predict",
            lambda v: hasattr(v, "fit") and hasattr(v, "predict") and not isinstance(v, type),
        ),
    ),
    "max_features": (_integer(1), _FRACTION),
    "bootstrap_features": (_FLAG,),
}


def check_parameters(estimator: object, rules: Rules) -> None:
    """Raise ValueError for the first parameter that breaks its rule."""
    values = vars(estimator)
    for name, kinds in rules.items():
        if name not in values:
            continue
        for kind in kinds:
            if kind.accepts(values[name]):
                break
        else:
            allowed = " or ".join(kind.words for kind in kinds)
            raise ValueError(
                f"{name} of {type(estimator).__name__} must be {allowed}; got {values[name]!r}"
            )


def draw_seed(random_state: Seed) -> int:
    if isinstance(random_state, (int, np.integer)):
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))


def count_of(amount: Any, total: int) -> int:
    """An integer as it is, or a fraction of `total`, rounded down to no less than one."""
    return int(amount) if is_integer(amount) else max(1, int(amount * total))


def growth_options(
    tree: Mapping[str, Any], n_rows: int, n_columns: int, monotonic: list[int] | None
) -> "_GrowthOptions":
    """The engine's options from a tree's checked parameters, for a member's rows and columns."""

    def limit(name: str) -> int | None:
        return None if tree[name] is None else min(int(tree[name]), _LARGEST_COUNT)

    def rows(name: str) -> int:
        amount = tree[name]
        return min(int(amount) if is_integer(amount) else math.ceil(amount * n_rows), n_rows + 1)

    per_split = tree["max_features"]
    if per_split is None:
        per_split = n_columns
    elif isinstance(per_split, str):
        per_split = math.isqrt(n_columns) if per_split == "sqrt" else n_columns.bit_length() - 1
    return {
        "criterion": _ENGINE_CRITERIA.get(tree["criterion"], tree["criterion"]),
        "random_thresholds": tree["splitter"] == "random",
        "columns_per_split": max(1, min(count_of(per_split, n_columns), n_columns)),
        "max_depth": limit("max_depth"),
        "min_samples_split": max(2, rows("min_samples_split")),
        "min_samples_leaf": rows("min_samples_leaf"),
        "min_weight_fraction_leaf": float(tree["min_weight_fraction_leaf"]),
        "max_leaf_nodes": limit("max_leaf_nodes"),
        "min_impurity_decrease": float(tree["min_impurity_decrease"]),
        "ccp_alpha": 0.0 if tree["ccp_alpha"] == "cv" else float(tree["ccp_alpha"]),
        "monotonic": monotonic,
    }


def monotonic_directions(
    monotonic_cst: Any, level_counts: Sequence[int], targets: Targets
) -> list[int] | None:
    """`monotonic_cst` as a list, checked against the columns and the targets."""
    if monotonic_cst is None:
        return None
    directions = np.array(monotonic_cst, object).tolist()
    if len(directions) != len(level_counts):
        raise ValueError(
            f"monotonic_cst has {len(directions)} entries for {len(level_counts)} columns"
        )
    for column, direction in enumerate(directions):
        if direction not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must hold only -1, 0 and 1; got {direction!r}")
        if direction and level_counts[column]:
            raise ValueError(
                f"monotonic_cst constrains column {column}, whose levels have no order"
            )
    if targets.n_outputs > 1:
        raise ValueError(f"monotonic_cst needs one output; y has {targets.n_outputs}")
    if targets.classes is not None and len(targets.classes[0]) > 2:
        raise ValueError(f"monotonic_cst needs two classes; y has {len(targets.classes[0])}")
    return [int(direction) for direction in directions] if any(directions) else None
