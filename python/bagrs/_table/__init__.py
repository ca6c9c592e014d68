"""Turns what users hold (arrays, sparse matrices, frames) into the matrix the engine takes."""

from bagrs._table.column import Column
from bagrs._table.schema import Schema

__all__ = ["Column", "Schema"]
