"""Reading and writing model files."""

import os
import secrets
import stat
from pathlib import Path
from typing import Any, TypeAlias

from bagrs._core import check_signature, decode_model
from bagrs._runtime import thread_count

FilePath: TypeAlias = str | os.PathLike[str]


def load(path: FilePath) -> Any:
    """Open a model that `save` wrote. Unlike unpickling, this runs no code from the file.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        A fitted estimator of the class that was saved.

    Raises
    ------
    ValueError
        If the file is not a model file, is damaged, or is of a newer format. The message says
        which.
    """
    # Imported late, because it brings in scikit-learn.
    from bagrs._persistence.state import rebuild

    try:
        with open(os.fspath(path), "rb") as file:
            # A foreign file may be huge, so its start is checked before the rest is read.
            check_signature(file.peek())
            content = file.read()
        return rebuild(*decode_model(content, thread_count(None)))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None


def write_atomically(path: FilePath, content: bytes) -> None:
    """Whatever happens, `path` holds what it held before or all of `content`."""
    target = Path(path).resolve()  # so that a symbolic link stays one
    old_mode = target.stat().st_mode if target.exists() else None
    if old_mode is not None and not stat.S_ISREG(old_mode):
        raise OSError(f"cannot save to {os.fspath(path)!r}, which is not a regular file")
    draft = target.with_name(f".bagrs-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if old_mode is not None:
                draft.chmod(stat.S_IMODE(old_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        # The user has never heard of the draft.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
