"""Models that leave the process: the model file and ONNX."""

from bagrs._persistence.files import load
from bagrs._persistence.mixin import PersistenceMixin

__all__ = ["PersistenceMixin", "load"]
