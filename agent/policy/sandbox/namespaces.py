"""The namespaces that one conversation's commands share: a network, a set of processes, and a draft's overlays."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from agent.policy.sandbox import keeper
from common.errors import WtermError
from common.folders import private
from common.programs import system_program

_TRIES = 3
_PACKAGES = {"bwrap": "bubblewrap", "nsenter": "nsenter (from util-linux)", "env": "env (from coreutils)"}


class Overlay(NamedTuple):
    """`lower`, the topmost first, is shown at `place`. What is written there goes to `folder`/upper."""

    lower: tuple[Path, ...]
    folder: Path
    place: Path

    @property
    def upper(self) -> Path:
        return self.folder / "upper"


class NoNamespaces(WtermError):
    pass


def linux_program(name: str, root: Path) -> str:
    if not (program := system_program(name, root, os.environ.get("PATH", ""))):
        raise NoNamespaces(f"{_PACKAGES[name]} is not installed")
    return program


class Namespaces:
    """All that open one folder share one keeper, since the kernel forbids two mounts of one upper folder. Blocks."""

    def __init__(
        self,
        folder: Path,
        root: Path,
        overlays: Sequence[Overlay] = (),
        caches: Sequence[Overlay] = (),
        before_mounting: Callable[[], None] = lambda: None,
    ) -> None:
        """Raises NoNamespaces. A cache that cannot be mounted is an empty folder."""
        self._nsenter, self._lock = linux_program("nsenter", root), threading.Lock()
        for _ in range(_TRIES):  # a keeper that is on its way out may take a connection and drop it
            with FileLock(folder / "keeper.lock", mode=0o600):
                if not (connection := _connect(folder)):
                    before_mounting()
                    connection = _start(folder, root, overlays, caches)
            with suppress(ConnectionError):
                if greeting := connection.recv(1 << 20):
                    break
            connection.close()
        else:
            raise NoNamespaces("the process that holds the sandbox keeps ending")
        self._connection, said = connection, json.loads(greeting)
        if "error" in said:
            connection.close()
            raise NoNamespaces(said["error"])
        self._keeper, self._first = said["keeper"], said["first"]
        self.caches = {Path(real): Path(place) for real, place in said["caches"].items()}

    @property
    def prefix(self) -> str:
        """Before a full path with no link in it, this leads into the overlays."""
        return f"/proc/{self._keeper}/root"

    def entering(self, *, isolated: bool) -> list[str]:
        """The words that run a program with the overlays and, if `isolated`, the sandbox's network and processes."""
        target = ["--target", str(self._first), "--net", "--pid"] if isolated else ["--target", str(self._keeper)]
        return [self._nsenter, *target, "--user", "--mount", "--preserve-credentials", "--"]

    def refresh(self) -> None:
        """Have the overlays show what has changed underneath them."""
        self._ask(keeper.REFRESH)

    def socket(self, family: socket.AddressFamily = socket.AF_INET) -> socket.socket:
        """A new TCP socket in the sandbox's network."""
        if not (made := self._ask(keeper.SOCKET_4 if family == socket.AF_INET else keeper.SOCKET_6)):
            raise OSError("The sandbox has no such kind of socket")
        os.set_inheritable(made[0], False)
        return socket.socket(fileno=made[0])

    def listening_ports(self) -> set[int]:
        ports = set()
        for table in ("tcp", "tcp6"):
            with suppress(OSError):
                rows = map(str.split, Path(f"/proc/{self._keeper}/net/{table}").read_text().splitlines()[1:])
                ports |= {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"}
        return ports

    def close(self) -> None:
        """If nobody else has them open, every process in the sandbox has ended when this returns."""
        with self._lock, self._connection, suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)
            self._connection.recv(1)

    def _ask(self, request: bytes) -> list[int]:
        with self._lock, suppress(OSError):
            self._connection.send(request)
            answer, descriptors, *_ = socket.recv_fds(self._connection, 1, 1)
            if answer:
                return descriptors
        raise NoNamespaces("The sandbox has been closed.")


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """The path of a socket may be only about 100 bytes long."""
    opened = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{opened}/keeper"
    finally:
        os.close(opened)


def _connect(folder: Path) -> socket.socket | None:
    if not (folder / "keeper").exists():
        return None
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with suppress(FileNotFoundError, ConnectionError), _address(folder) as address:
        connection.connect(address)
        return connection
    connection.close()
    return None


def _start(folder: Path, root: Path, overlays: Sequence[Overlay], caches: Sequence[Overlay]) -> socket.socket:
    plan = {
        "bubblewrap": linux_program("bwrap", root),
        "overlays": list(map(_prepared, overlays)),
        "caches": list(map(_prepared, caches)),
    }
    (folder / "keeper").unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener, _address(folder) as address:
        listener.bind(address)
        listener.listen()
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        connection.connect(address)
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__, str(listener.fileno()), json.dumps(plan)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return connection


def _prepared(overlay: Overlay) -> dict[str, object]:
    private(overlay.upper).chmod(overlay.lower[-1].stat().st_mode)  # the overlay's top shows its mode
    folders = {"upper": overlay.upper, "work": private(overlay.folder / "work"), "place": private(overlay.place)}
    return {name: str(path) for name, path in folders.items()} | {"lower": list(map(str, overlay.lower))}
