"""News of changed files, from the operating system."""

import errno
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from common.listing import ancestors
from index.tree.changes import Changes
from index.tree.scan import NEVER_INDEXED


class Watcher(Protocol):
    @property
    def sees_all(self) -> bool:
        """False once a change could go unreported."""

    @property
    def is_prompt(self) -> bool:
        """Whether `take` is sure to report a change that was made just before it."""

    def fileno(self) -> int:
        """Readable when there is news."""

    def watch(self, folder: str) -> None:
        """Called for each folder that is not ignored, before it is listed."""

    def forget_under(self, places: set[str]) -> None:
        """Called before places are scanned again, as their folders may have moved or become ignored."""

    def take(self) -> Changes: ...

    def close(self) -> None: ...


def start_watcher(root: Path) -> Watcher | None:
    try:
        return InotifyWatcher(root) if sys.platform == "linux" else RecursiveWatcher(root)
    except OSError:  # the system allows no more of them
        return None


class InotifyWatcher:
    """One watch a folder. The kernel queues an event before the write returns, so reading the queue is a barrier."""

    is_prompt = True

    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify, flags

        self._root, self._inotify, self._flags = root, INotify(), flags
        self._folders: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        self._unconfirmed: set[str] = set()
        self._ran_out = False

    @property
    def sees_all(self) -> bool:
        return not self._ran_out and "" in self._watches

    def fileno(self) -> int:
        return int(self._inotify.fileno())

    def watch(self, folder: str) -> None:
        if self._ran_out:
            return
        flags = self._flags
        events = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE | flags.MOVE_SELF
        events |= flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
        try:
            watch = self._inotify.add_watch(f"{self._root}/{folder}", events)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                self._ran_out = True
                for watched in list(self._watches):  # half a set is of no use to us, and other programs need them
                    self._remove(watched)
            return
        if self._watches.get(folder, watch) != watch:  # another folder has taken its name
            self._remove(folder)
        self._watches.pop(self._folders.get(watch, folder), None)  # it has moved here
        self._folders[watch], self._watches[folder] = folder, watch
        self._unconfirmed.discard(folder)

    def forget_under(self, places: set[str]) -> None:
        # Their watches stay until the next `take`, so that those which the scan confirms never lapse.
        if folders := places & self._watches.keys():
            self._unconfirmed |= folders | {path for path in self._watches if not folders.isdisjoint(ancestors(path))}

    def take(self) -> Changes:
        while self._unconfirmed:
            self._remove(self._unconfirmed.pop())
        flags, changes = self._flags, Changes()
        for event in self._inotify.read(timeout=0):
            folder = self._folders.get(event.wd)
            if event.mask & flags.Q_OVERFLOW:
                changes.rescan()
            elif folder is None:
                continue
            elif event.mask & flags.IGNORED or (event.mask & flags.MOVE_SELF and not folder):
                self._remove(folder)
                changes.upsert(folder)
            elif event.name:
                report = changes.delete if event.mask & (flags.DELETE | flags.MOVED_FROM) else changes.upsert
                report(f"{folder}/{event.name}".removeprefix("/"))
        return changes

    def _remove(self, folder: str) -> None:
        if (watch := self._watches.pop(folder, None)) is not None:
            del self._folders[watch]
            with suppress(OSError):  # it went with its folder
                self._inotify.rm_watch(watch)

    def close(self) -> None:
        self._inotify.close()


class RecursiveWatcher:
    """One stream for the whole tree, as macOS gives. It holds no watch for each folder, but its news comes late."""

    is_prompt = False

    def __init__(self, root: Path) -> None:
        from watchfiles import watch

        self._changes, self._lock, self._stop = Changes(), threading.Lock(), threading.Event()
        self._root = root
        self._stream = watch(
            root,
            watch_filter=None,
            debounce=100,
            step=25,
            stop_event=self._stop,
            rust_timeout=100,
            yield_on_timeout=True,
            debug=False,
            force_polling=False,
            ignore_permission_denied=True,
        )
        first_events = next(self._stream)  # it does not start watching until it is iterated
        self._news, self._bell = os.pipe()
        os.set_blocking(self._news, False)
        self._report(first_events)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def sees_all(self) -> bool:
        return self._listener.is_alive()

    def fileno(self) -> int:
        return self._news

    def watch(self, folder: str) -> None:
        pass

    def forget_under(self, places: set[str]) -> None:
        pass

    def take(self) -> Changes:
        with self._lock, suppress(BlockingIOError):
            changes, self._changes = self._changes, Changes()
            os.read(self._news, 1)
        return changes

    def _listen(self) -> None:
        for events in self._stream:
            self._report(events)

    def _report(self, events: Iterable[tuple[int, str]]) -> None:
        with self._lock:
            had_news = bool(self._changes)
            for _, full_path in events:  # in no order, so the disk must say whether each is there
                # By depth, since the system spells the root as it is on disk, perhaps in another case.
                names = Path(full_path).parts[len(self._root.parts) :]
                if names and NEVER_INDEXED.isdisjoint(names):
                    self._changes.upsert("/".join(names))
            if self._changes and not had_news:
                os.write(self._bell, b"!")

    def close(self) -> None:
        self._stop.set()
        self._listener.join()
        os.close(self._news)
        os.close(self._bell)
