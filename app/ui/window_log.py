"""The window's log of errors. It has no terminal of its own to print them on."""

import os
import time
import traceback
from contextlib import suppress
from pathlib import Path

from common.folders import private, state_dir

_MAX_BYTES = 1 << 20


def log_error(error: BaseException) -> Path:
    path = state_dir() / "window.log"
    with suppress(OSError):
        private(path.parent)
        full = path.exists() and path.stat().st_size > _MAX_BYTES
        handle = os.open(path, os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if full else os.O_APPEND), 0o600)
        with os.fdopen(handle, "w", errors="replace") as log:
            log.write(f"{time.ctime()}\n{''.join(traceback.format_exception(error))}\n")
    return path
