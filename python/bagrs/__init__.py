"""The bootstrap and bagged trees: exact, fast, with out-of-bag estimates."""

from bagrs import datasets
from bagrs._core import __version__

__all__ = ["__version__", "datasets"]
