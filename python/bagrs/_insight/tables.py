"""Tables as other learners take them: arrays, sparse matrices and frames, never encoded."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from bagrs._estimators.arrays import Array
from bagrs._estimators.base import Model
from bagrs._table import Column, Schema


def named_columns(model: Model, table: Any, purpose: str) -> Schema:
    """A schema that knows only how many columns a bag of other learners has, and their names."""
    if len(table.shape) != 2:
        raise ValueError(f"{purpose} needs rows and columns, and X has shape {table.shape}")
    if get_tags(model).input_tags.pairwise:
        raise ValueError(f"{purpose} changes columns, and those of a precomputed X are rows")
    names = getattr(model, "feature_names_in_", None)
    return Schema([Column("number")] * table.shape[1], None if names is None else names.tolist())


def with_borrowed(table: Any, columns: list[int], donors: Array) -> Any:
    """A copy in which row `i` has the values of row `donors[i]` in these columns."""
    if isinstance(table, np.ndarray):
        changed = table.copy()
        changed[:, columns] = table[donors[:, None], columns]
        return changed
    if sparse.issparse(table):
        is_borrowed = np.isin(np.arange(table.shape[1]), columns)
        own, borrowed = table.copy(), table[donors]
        own.data[is_borrowed[own.indices]] = 0
        borrowed.data[~is_borrowed[borrowed.indices]] = 0
        return own + borrowed
    frame = nw.from_native(table, eager_only=True)
    return frame.with_columns(frame[:, column][donors] for column in columns).to_native()
