"""Reaches the files under a draft's overlays from outside their namespace.

The kernel would follow an absolute link from our own root, and so out of the draft. So links are followed here.
"""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

TEMPORARY_PREFIX = ".wterm-write-"

_MAX_LINKS = 40


class View:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self._folders: dict[str, str] = {}

    def forget(self) -> None:
        """Links may have changed."""
        self._folders = {}

    def resolve(self, path: Path | str, links_left: int = _MAX_LINKS) -> str:
        """As `os.path.realpath`, for a full path."""
        folder, _, name = str(path).rpartition("/")
        if folder and folder not in (known := self._folders):
            known[folder] = self.resolve(folder, links_left)
        folder = known[folder].rstrip("/") if folder else ""
        if name in ("", ".", ".."):
            return (folder.rpartition("/")[0] if name == ".." else folder) or "/"
        try:
            target = os.readlink(f"{self.prefix}{folder}/{name}")
        except OSError:
            return f"{folder}/{name}"
        if not links_left:
            return f"{folder}/{name}"
        return self.resolve(target if target.startswith("/") else f"{folder}/{target}", links_left - 1)

    def at(self, path: Path, follow: bool = True) -> Path:
        """The name by which this process can open it."""
        return Path(self.prefix + (self.resolve(path) if follow else f"{self.resolve(path.parent)}/{path.name}"))


def put(top: str, path: Path, content: bytes | None, mode: int = 0) -> None:
    """Replace a file or a link in one step, or remove it. `path` lies under `top`, which is "" for the real disk.

    No link is followed on the way, even one that a running command makes meanwhile. A mode of 0 is the umask's.
    """
    with _opened_folder(top, path.parent, make=content is not None) as folder:
        if content is None:
            return os.unlink(path.name, dir_fd=folder)
        temporary = f"{TEMPORARY_PREFIX}{secrets.token_hex(6)}"
        try:
            if stat.S_ISLNK(mode):
                os.symlink(content, temporary, dir_fd=folder)
            else:
                with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                    if mode:
                        os.fchmod(file.fileno(), stat.S_IMODE(mode))
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            with suppress(OSError):  # folders that were emptied to make way for it
                for _, inner, _, above in os.fwalk(path.name, topdown=False, dir_fd=folder):
                    for name in inner:
                        os.rmdir(name, dir_fd=above)
                os.rmdir(path.name, dir_fd=folder)
            return os.replace(temporary, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(temporary, dir_fd=folder)


@contextmanager
def _opened_folder(top: str, path: Path, make: bool) -> Iterator[int]:
    flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY
    with ExitStack() as opened:
        opened.callback(os.close, folder := os.open(f"{top}/", flags))
        for name in path.relative_to(path.anchor).parts:
            with suppress(OSError):
                if make:
                    os.mkdir(name, dir_fd=folder)
            opened.callback(os.close, folder := os.open(name, flags | os.O_NOFOLLOW, dir_fd=folder))
        yield folder
