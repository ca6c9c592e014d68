from collections.abc import Sequence

from bagrs._core import Forest, _Matrix

def fingerprint(x: _Matrix, threads: int) -> int:
    """A checksum of the values, whatever their precision and layout."""

def check_signature(start: bytes) -> None:
    """Raise ValueError unless a model file could start with these bytes."""

def encode_model(forest: Forest, attachments: Sequence[bytes], threads: int) -> bytes: ...
def decode_model(file: bytes, threads: int) -> tuple[Forest, list[bytes]]:
    """The forest and the attachments. A foreign, newer or damaged file raises ValueError."""

def forest_shape(forest: Forest) -> tuple[int, int, list[int] | None]:
    """The columns, the outputs, and the classes of each output if there are any."""

def unpickle_forest(file: bytes) -> Forest: ...
