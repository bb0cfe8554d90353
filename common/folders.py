"""Where wterm keeps things (the XDG folders, on macOS too), and saving private files there."""

import os
import stat
from pathlib import Path

from common.errors import WtermError


def _xdg(variable: str, default: str) -> Path:
    base = Path(os.environ.get(variable, ""))
    return (base if base.is_absolute() else Path.home() / default) / "wterm"


def config_dir() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def data_dir() -> Path:
    """What the user would miss: conversations, documents, checkpoints."""
    return _xdg("XDG_DATA_HOME", ".local/share")


def state_dir() -> Path:
    """Logs, histories and layouts."""
    return _xdg("XDG_STATE_HOME", ".local/state")


def cache_dir() -> Path:
    """What can be made again."""
    return _xdg("XDG_CACHE_HOME", ".cache")


def runtime_dir() -> Path:
    """A private folder for sockets, whose paths may be only about 100 bytes long."""
    base = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    folder = base / "wterm" if base.is_absolute() and base.is_dir() else Path(f"/tmp/wterm-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise WtermError(f"{folder} is not a private folder of yours. Remove it, or set XDG_RUNTIME_DIR.")
    return folder


def private(folder: Path) -> Path:
    """Make a folder, and any missing parent, that only the user can enter."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.is_dir()]):
        missing.mkdir(mode=0o700, exist_ok=True)
    return folder


def save_private(path: Path, content: bytes) -> None:
    """Replace `path` in one step with a file that only the user can read. A crash leaves the old or the new."""
    import tempfile  # a client that attaches loads this module, and has no time for that one

    handle, temporary = tempfile.mkstemp(dir=private(path.parent), prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
