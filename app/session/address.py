"""Where a session's sockets and pipes are.

They are in the state folder, since /tmp gets cleaned and XDG_RUNTIME_DIR goes with the last login.
"""

import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from app.session.channel import PATIENCE_SECONDS, Channel
from common.errors import WtermError
from common.folders import runtime_dir, state_dir

Role = Literal["holder", "window"]

_MAX_SOCKET_PATH_BYTES = 100


def folders() -> Iterator[Path]:
    """The second is for a state folder that cannot hold a socket."""
    yield state_dir() / "sessions"
    with suppress(OSError, WtermError):
        yield runtime_dir() / f"sessions-{zlib.crc32(os.fsencode(state_dir())):08x}"


def _this_host() -> str:
    return f"{zlib.crc32(os.uname().nodename.encode()) & 0xFFFF:04x}"


class Address(NamedTuple):
    folder: Path
    id: str

    @classmethod
    def new(cls, folder: Path) -> "Address":
        return cls(folder, _this_host() + os.urandom(5).hex())

    @classmethod
    def parse(cls, text: str) -> "Address":
        return cls(Path(text).parent, Path(text).name)

    def __str__(self) -> str:
        return str(self.folder / self.id)

    def path(self, ending: str) -> Path:
        return self.folder / f"{self.id}.{ending}"

    def listen(self, role: Role) -> socket.socket:
        """In place of any socket that a dead process left."""
        listener = socket.socket(socket.AF_UNIX)
        try:
            with self._short_path(role) as path:
                self.path(role).unlink(missing_ok=True)
                listener.bind(path)
            listener.listen(64)
            self.path(role).chmod(0o600)
        except OSError:
            listener.close()
            raise
        listener.setblocking(False)
        return listener

    def connect(self, role: Role) -> Channel | None:
        """None if nothing listens there."""
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE_SECONDS)
        try:
            with self._short_path(role) as path:
                connection.connect(path)
        except OSError as error:
            connection.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError):
                return None
            raise
        return Channel(connection)

    def remove(self) -> None:
        for path in self.folder.glob(f"{self.id}.*"):
            with suppress(OSError):
                path.unlink()

    @property
    def is_of_this_host(self) -> bool:
        """On a shared home folder, another machine's live sockets look dead."""
        return self.id.startswith(_this_host())

    @contextmanager
    def _short_path(self, role: Role) -> Iterator[str]:
        """A socket's path is limited to about 100 bytes. A link leads round that."""
        if len(os.fsencode(path := self.path(role))) <= _MAX_SOCKET_PATH_BYTES:
            yield str(path)
            return
        import tempfile

        with tempfile.TemporaryDirectory(prefix="wterm-", dir="/tmp") as short:
            Path(short, "to").symlink_to(self.folder)
            yield f"{short}/to/{path.name}"
