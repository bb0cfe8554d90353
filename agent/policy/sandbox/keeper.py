"""Holds the namespaces of one sandbox or draft, for as long as a client is connected. `namespaces.py` starts it.

It is a script that uses the standard library alone, and imports nothing once the project is covered by a draft.

Its own mount namespace has the overlays, and the machine's processes. Its child is the first process of the
sandbox's process namespace, and has a copy of those mounts with a /proc to match. Both are in the sandbox's network.
"""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

REFRESH, SOCKET_4, SOCKET_6 = b"r", b"4", b"6"

_NEW_MOUNTS, _NEW_USER, _NEW_PROCESSES, _NEW_NETWORK = 0x20000, 0x10000000, 0x20000000, 0x40000000
_NO_SUID, _NO_DEVICES, _NO_EXEC, _REMOUNT = 2, 4, 8, 32
_SET_DEATH_SIGNAL = 1

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(status: int, what: str) -> None:
    if status:
        raise OSError(f"{what}: {os.strerror(ctypes.get_errno())}")


def _join_new_namespaces(bubblewrap: str) -> None:
    """Bubblewrap makes them, since some systems let no other program do that."""
    options = ["--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]
    pipe = subprocess.PIPE
    argv = [bubblewrap, *options, "/bin/sh", "-c", "echo $$; read _"]
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, text=True, errors="replace") as maker:
        assert maker.stdout
        if not (pid := maker.stdout.readline().strip()):
            raise OSError(maker.communicate()[1].strip() or "bubblewrap failed")
        for name, kind in (("user", _NEW_USER), ("net", _NEW_NETWORK)):
            with open(f"/proc/{pid}/ns/{name}") as namespace:
                _checked(_libc.setns(namespace.fileno(), kind), f"joining a {name} namespace")
    _checked(_libc.unshare(_NEW_MOUNTS), "making a mount namespace")


def _mount(overlay: dict[str, Any]) -> None:
    """Folders are named by descriptor, as a comma or a colon in a path would be syntax."""
    opened = [os.open(path, os.O_PATH) for path in (overlay["upper"], overlay["work"], *overlay["lower"])]
    upper, work, *lower = (f"/proc/self/fd/{number}" for number in opened)
    options = f"upperdir={upper},workdir={work},lowerdir={':'.join(lower)},userxattr,index=off,xino=off"
    try:
        status = _libc.mount(b"overlay", os.fsencode(overlay["place"]), b"overlay", 0, options.encode())
        _checked(status, f"mounting an overlay on {overlay['lower'][-1]}")
    finally:
        for number in opened:
            os.close(number)


def _start_first_process() -> int:
    _checked(_libc.unshare(_NEW_PROCESSES), "making a process namespace")
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        with open(reading) as complaints:
            if complaint := complaints.read():
                raise OSError(complaint)
        return pid
    try:
        _libc.prctl(_SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        _checked(_libc.unshare(_NEW_MOUNTS), "making a mount namespace")
        flags = _NO_SUID | _NO_DEVICES | _NO_EXEC
        _checked(_libc.mount(b"proc", b"/proc", b"proc", flags, None), "mounting /proc")
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so the kernel reaps what it inherits
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # with no handler, no signal from inside reaches it
        os.closerange(0, writing + 1)
        while True:
            signal.pause()
    except OSError as error:
        os.write(writing, str(error).encode())
    finally:
        os._exit(1)


def _set_up(plan: dict[str, Any]) -> dict[str, Any]:
    _join_new_namespaces(plan["bubblewrap"])
    for overlay in plan["overlays"]:
        _mount(overlay)
    caches = {}
    for overlay in plan["caches"]:
        with suppress(OSError):  # that cache then starts empty
            _mount(overlay)
        caches[overlay["lower"][-1]] = overlay["place"]
    return {"keeper": os.getpid(), "first": _start_first_process(), "caches": caches}


def _answer(client: socket.socket, request: bytes, places: list[str]) -> None:
    if request == REFRESH:  # the kernel forgets what it has looked up, and so sees what changed underneath
        for place in places:
            _libc.mount(None, os.fsencode(place), None, _REMOUNT, None)
        client.send(request)
        return
    try:
        made = socket.socket(socket.AF_INET if request == SOCKET_4 else socket.AF_INET6)
    except OSError:
        client.send(request)
        return
    with made:
        socket.send_fds(client, [request], [made.fileno()])


def _serve(listener: socket.socket, greeting: bytes, places: list[str]) -> socket.socket:
    """Until the last client leaves, which waits for its connection to be closed."""
    clients: list[socket.socket] = []
    while True:
        for ready in select.select([listener, *clients], [], [])[0]:
            request = b""
            with suppress(OSError):
                if ready is listener:
                    clients.append(listener.accept()[0])
                    clients[-1].send(greeting)
                elif request := ready.recv(1):
                    _answer(ready, request, places)
            if not request and clients == [ready]:
                return ready
            if not request and ready is not listener:
                clients.remove(ready)
                ready.close()


def main(listener: socket.socket, plan: dict[str, Any]) -> None:
    try:
        greeting = _set_up(plan)
    except OSError as error:
        listener.accept()[0].send(json.dumps({"error": str(error)}).encode())
        return
    leaving = _serve(listener, json.dumps(greeting).encode(), [overlay["place"] for overlay in plan["overlays"]])
    os.kill(greeting["first"], signal.SIGKILL)  # and with it every process in the sandbox
    os.waitpid(greeting["first"], 0)
    for overlay in (*plan["overlays"], *plan["caches"]):  # the next keeper mounts the same folders
        _libc.umount2(os.fsencode(overlay["place"]), 0)
    listener.close()
    leaving.close()


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2]))
