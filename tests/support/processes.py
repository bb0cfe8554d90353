"""Looking at processes that may end at any moment."""

from contextlib import suppress

import psutil


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def children_with(parent, word, recursive=False):
    """The children of a process whose command line has this word."""
    found = []
    for child in psutil.Process(parent).children(recursive):
        with suppress(psutil.Error):
            found += [child] if word in child.cmdline() else []
    return found


def descendants_with(parent, word):
    return children_with(parent, word, recursive=True)


def has_watchdog(parent, leader):
    """Whether a process has arranged for that group to end with it."""
    return bool(set(children_with(parent, "wterm-watchdog")) & set(children_with(parent, str(leader))))
