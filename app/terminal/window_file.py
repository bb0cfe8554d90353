"""A window's tabs, directories and recent blocks on disk, for the launch after a crash or a dropped connection."""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent.protocol.terminals import Block
from app.terminal.layout import Node, Split
from app.terminal.maskers import Mask
from app.terminal.shell import ShellProgram
from app.terminal.workspace import Pane, Workspace
from common.folders import private, save_private, state_dir
from common.formats import NewerFormat, RecordFormat
from common.secret_files import secrets_named_in
from common.text import encodable, visible

BLOCKS_KEPT = 20
OUTPUT_KEPT = 4000  # characters from the end of each block
DAYS_KEPT = 7

_FORMAT = RecordFormat()


class SavedPane(Struct, tag="pane"):
    cwd: str
    name: str = ""
    active: bool = False
    blocks: tuple[Block, ...] = ()


class SavedSplit(Struct, tag="split"):
    side_by_side: bool
    first: "SavedPane | SavedSplit"
    second: "SavedPane | SavedSplit"
    share: Annotated[float, msgspec.Meta(ge=0, le=1)]


class SavedTab(Struct):
    root: SavedPane | SavedSplit
    name: str = ""
    active: bool = False


class SavedWindow(Struct):
    version: int
    tabs: list[SavedTab]


def capture(workspace: Workspace) -> SavedWindow | None:
    """None where there is nothing that a new window would lack. Pass it through `masked` before it is saved."""

    def saved(node: Node[Pane], active: Pane) -> SavedPane | SavedSplit | None:
        if isinstance(node, Split):
            first, second = saved(node.first, active), saved(node.second, active)
            return SavedSplit(node.side_by_side, first, second, node.share) if first and second else first or second
        if not (shell := node.shell):
            return None
        recent = [
            shell.blocks.snapshot(block, brief=True)
            for block in list(shell.blocks.all)[-BLOCKS_KEPT:]
            if not block.private
        ]
        blocks = (replace(block, output=block.output[-2 * OUTPUT_KEPT :]) for block in recent)
        return SavedPane(encodable(shell.cwd), node.name, node is active, tuple(blocks))

    if len(workspace.panes) == 1 and workspace.last_shell.hooked and not workspace.last_shell.blocks.all:
        return None
    roots = [(tab, saved(tab.root, tab.active)) for tab in workspace.tabs]
    return SavedWindow(_FORMAT.version, [SavedTab(root, tab.name, tab is workspace.tab) for tab, root in roots if root])


def masked(window: SavedWindow, mask_for: Callable[[str], Mask]) -> SavedWindow:
    """`mask_for` takes a directory. Output is cut only now, since half a secret might be missed."""
    mask_in = cache(mask_for)

    def block(one: Block) -> Block:
        mask = mask_in(one.cwd)
        output = "" if secrets_named_in(one.command) else mask(one.output, one.command)[-OUTPUT_KEPT:]
        return replace(one, command=mask(one.command, one.command), output=output)

    def node(one: SavedPane | SavedSplit) -> SavedPane | SavedSplit:
        if isinstance(one, SavedSplit):
            return replace(one, first=node(one.first), second=node(one.second))
        return replace(one, blocks=tuple(map(block, one.blocks)))

    return replace(window, tabs=[replace(tab, root=node(tab.root)) for tab in window.tabs])


def restore(workspace: Workspace, window: SavedWindow) -> None:
    """Add its tabs, with new shells. Nothing is run again."""
    active: list[Pane] = []

    def restored(node: SavedPane | SavedSplit) -> Node[Pane]:
        if isinstance(node, SavedSplit):
            return Split(node.side_by_side, restored(node.first), restored(node.second), node.share)
        pane = workspace.new_shell(node.cwd)
        pane.name = node.name
        if pane.shell:
            _replay(pane.shell, node.blocks)
        if node.active:
            active.append(pane)
        return pane

    in_front = None
    for saved_tab in window.tabs:
        tab = workspace.add_tab(restored(saved_tab.root), saved_tab.name)
        tab.active = active.pop() if active else tab.active
        in_front = tab if saved_tab.active else in_front
    workspace.focus((in_front or workspace.tab).active)


def _replay(shell: ShellProgram, blocks: tuple[Block, ...]) -> None:
    def show(text: str, sgr: int) -> None:
        shell.screen.feed(f"\x1b[{sgr}m{visible(text)}\x1b[m\n".replace("\n", "\r\n").encode())

    for saved in blocks:
        shell.blocks.prompt_begins()
        show(f"$ {saved.command}", 1)
        block = shell.blocks.begin(saved.command, saved.cwd)
        if saved.output:
            show(saved.output, 0)
        shell.blocks.finish(0)
        block.exit_status, block.seconds = 129 if saved.exit_status is None else saved.exit_status, saved.seconds
    if blocks:
        show("── restored; this is a new shell ──", 2)


class WindowFile:
    """A window's place on disk. The lock beside it is held while the window lives, or is on offer."""

    def __init__(self, path: Path, lock: BinaryIO) -> None:
        self._path, self._lock = path, lock

    @classmethod
    def claim(cls, path: Path | None = None) -> "WindowFile":
        """Raises OSError if another window has it. With no path, a new one."""
        path = path or private(state_dir() / "windows") / f"{os.urandom(8).hex()}.json"
        lock = os.fdopen(os.open(path.with_suffix(".lock"), os.O_WRONLY | os.O_CREAT, 0o600), "wb")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            lock.close()
            raise
        return cls(path, lock)

    def save(self, window: SavedWindow) -> None:
        save_private(self._path, msgspec.json.encode(window))

    def release(self) -> None:
        self._lock.close()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
        self._path.with_suffix(".lock").unlink(missing_ok=True)
        self.release()


def abandoned() -> tuple[WindowFile, SavedWindow] | None:
    """The newest window that did not close in good order. Files of a newer wterm are left alone."""
    dated = []
    for path in (state_dir() / "windows").glob("*.json"):
        with suppress(OSError):
            dated.append((path.stat().st_mtime, path))
    found = None
    for saved_at, path in sorted(dated, reverse=True):
        with suppress(OSError, ValueError, RecursionError, NewerFormat):
            window = _FORMAT.decode(path.read_bytes(), SavedWindow, path)
            if time.time() - saved_at > DAYS_KEPT * 86400:
                WindowFile.claim(path).remove()
            elif not found:
                found = WindowFile.claim(path), window
    return found
