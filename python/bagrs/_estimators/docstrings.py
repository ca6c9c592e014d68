"""The text for each parameter and attribute, written once and added to the classes that have it."""

import inspect
import textwrap
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_PARAMETERS = {
    "estimator": (
        "estimator or None",
        "What to bag. None, a bagrs tree or one of scikit-learn's trees runs on the Rust engine. "
        "Any other estimator or pipeline is cloned for each bag, and gets frames as frames.",
    ),
    "n_estimators": (
        'int or "auto"',
        'The number of members. "auto" adds members until their last doubling has moved the '
        "out-of-bag error by less than 1% of itself or a quarter of its standard error, whichever "
        "is larger: at least 50 and at most 2,000.",
    ),
    "criterion": (
        "str",
        'What a split minimises: "gini" or "entropy" (also "log_loss") for classes; '
        '"squared_error", "absolute_error" or "poisson" for numbers.',
    ),
    "splitter": (
        '"best" or "random"',
        "Whether each column offers its best threshold or a random one.",
    ),
    "max_depth": ("int or None", "The most splits between the root and a leaf."),
    "min_samples_split": (
        "int or float",
        "The fewest distinct rows in a node that may be split, or that fraction of all rows.",
    ),
    "min_samples_leaf": (
        "int or float",
        "The fewest distinct rows in a leaf, or that fraction of all rows.",
    ),
    "min_weight_fraction_leaf": ("float", "The least share of the total weight in a leaf."),
    "max_features": (
        'int, float, "sqrt", "log2" or None',
        "The columns tried at each split: a count, a fraction, a function of their number, or "
        "all. A column that is constant in the node does not count.",
    ),
    "max_leaf_nodes": ("int or None", "Grow the best splits first, up to this many leaves."),
    "min_impurity_decrease": (
        "float",
        "The least decrease in impurity, times the node's share of the weight, worth a split.",
    ),
    "bootstrap": ("bool", "Whether rows are drawn with replacement."),
    "bootstrap_features": ("bool", "Whether a member's columns are drawn with replacement."),
    "max_samples": (
        "int, float or None",
        "The rows drawn for each member: a count, a fraction of the rows, or as many as there are.",
    ),
    "oob_score": (
        '"auto", bool, str or callable',
        'Whether to keep out-of-bag accounts. "auto" does so for trees when rows are left out. A '
        "scorer's name, or a function `metric(y_true, y_pred)`, also defines `oob_score_`.",
    ),
    "n_jobs": (
        "int or None",
        "Threads for trees: None is every core, capped by OMP_NUM_THREADS; -2 is all but one. The "
        "result does not depend on it. For other learners this is joblib's `n_jobs`.",
    ),
    "random_state": ("int, RandomState, Generator or None", "An integer fixes every bit."),
    "verbose": (
        "int or None",
        "None shows a progress bar after two seconds in a terminal or notebook; 0 never does; "
        "1 always does.",
    ),
    "warm_start": (
        "bool",
        "Whether `fit` keeps the members it has and adds more. On the same data the result is "
        "that of one longer fit. On other data the out-of-bag figures are dropped.",
    ),
    "class_weight": (
        "dict, list of dicts, str or None",
        'A weight for each label, with one dict per output. "balanced" gives every class the same '
        'total; in a forest, "balanced_subsample" does so within each bag.',
    ),
    "ccp_alpha": (
        "float",
        "Cost-complexity pruning: the decrease in impurity that each leaf must be worth. A single "
        'tree also takes "cv": the smallest tree within one standard error of the best, over ten '
        "shuffled folds.",
    ),
    "monotonic_cst": (
        "array-like or None",
        "For each column 1, -1 or 0: the prediction, or the share of the second of two classes, "
        "may only rise with it, only fall, or do either.",
    ),
    "voting": (
        '"soft" or "hard"',
        "Average the members' class shares, or count their votes and give the vote shares as "
        "probabilities.",
    ),
    "categorical_features": (
        "list or None",
        "Names or positions of numeric columns that hold category codes. Text and category "
        "columns need no mention.",
    ),
    "scheme": (
        "str or None",
        'How bags are drawn: "iid", "stratified", "balanced", "cluster", "poisson", "bayesian", '
        '"stationary", "circular" or "moving". None is "iid", or "cluster" if `fit` gets `groups`.',
    ),
    "block_length": (
        'float or "auto"',
        'The rows in a block, for the last three schemes. "auto" estimates it from the target.',
    ),
    "keep_targets": ("bool", "Whether leaves keep their targets, as `predict_quantiles` needs."),
}
_COLUMNS_PER_MEMBER = ("int or float", "The columns that each member sees: a count or a fraction.")

_ATTRIBUTES = """\
n_features_in_, n_outputs_ : int
    The number of columns of X and of y.
feature_names_in_ : ndarray of str
    The column names, if X had any.
classes_, n_classes_ : ndarray and int, or one of each per output
    For classifiers, the sorted labels and their number."""


def with_parameters(cls: _Class) -> _Class:
    """Insert the Parameters and Attributes sections before a class's Examples."""
    parameters = inspect.signature(cls).parameters
    texts = _PARAMETERS | (
        {"max_features": _COLUMNS_PER_MEMBER} if "estimator" in parameters else {}
    )
    lines = ["Parameters", "----------"]
    for name, parameter in parameters.items():
        kind, meaning = texts[name]
        lines.append(f"{name} : {kind}, default={parameter.default!r}")
        lines += textwrap.wrap(meaning, 88, initial_indent="    ", subsequent_indent="    ")
    lines += ["", "Attributes", "----------", _ATTRIBUTES, "", "Examples"]
    cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("Examples", "\n".join(lines), 1)
    return cls
