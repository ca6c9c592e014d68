"""Export to ONNX. Importing this package imports `onnx`."""

from bagrs._persistence.onnx.export import export

__all__ = ["export"]
