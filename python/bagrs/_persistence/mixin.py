"""The public methods that save and export a model."""

from typing import TYPE_CHECKING, Any

from bagrs._core import Forest, encode_model
from bagrs._persistence.files import FilePath, write_atomically

if TYPE_CHECKING:
    from onnx import ModelProto


class PersistenceMixin:
    """`save` and `to_onnx` for a fitted tree or ensemble."""

    def save(self: Any, path: FilePath, oob: bool = True) -> None:
        """Write the model to a file for `bagrs.load`, which later releases will open too.

        An existing file is replaced only once the new one is complete.

        Parameters
        ----------
        path : str or path-like
        oob : bool
            Whether to keep the out-of-bag accounts, which hold each training row's target. Without
            them the loaded model has no `oob_`, nor the intervals and sets that rest on it.

        Raises
        ------
        TypeError
            For a bag of other learners, or a subclass: only pickle can store their code.
        """
        from bagrs._persistence.state import describe

        forest = _trees_of(self, "save")
        write_atomically(path, encode_model(forest, describe(self, oob), self._threads()))

    def to_onnx(self: Any) -> "ModelProto":
        """Export the model's predictions as an ONNX model. Needs the extra `onnx`.

        The input `X` takes the numeric columns as doubles, with NaN for a missing value. If some
        columns are text, the input `text` takes those, with "" for a missing value. A classifier
        outputs `label` and `probabilities` (`label_0` and so on for several outputs), and a
        regressor `prediction`.

        Returns
        -------
        onnx.ModelProto

        Raises
        ------
        TypeError
            For a bag of other learners.
        ValueError
            If the model would pass protobuf's limit of 2 GB.
        """
        forest = _trees_of(self, "to_onnx")
        try:
            from bagrs._persistence.onnx import export
        except ModuleNotFoundError as error:
            raise ImportError("to_onnx needs onnx: install bagrs with the extra 'onnx'") from error
        return export(self, forest)


def _trees_of(model: Any, method: str) -> Forest:
    model._check_fitted()
    forest: Forest | None = model._forest
    if forest is None:
        raise TypeError(f"{method} needs trees; a bag of other learners can only be pickled")
    return forest
