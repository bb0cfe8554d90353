"""Saving wterm's own files so that a crash leaves the old content or the new."""

import os
import tempfile
from pathlib import Path

from common.folders import private


def save_private(path: Path, content: bytes) -> None:
    """Replace `path` in one step with a file that only the user can read."""
    handle, temporary = tempfile.mkstemp(dir=private(path.parent), prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
