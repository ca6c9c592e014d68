"""One tree as text or as a picture."""

from bagrs._readable.mixin import ReadableTreeMixin

__all__ = ["ReadableTreeMixin"]
