"""What a window keeps on disk: its commands for the history, and itself in case it is lost."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from app.terminal import history, window_file
from app.terminal.blocks import ShellBlock
from app.terminal.maskers import Maskers
from app.terminal.reports import remove_abandoned_pipes
from app.terminal.window_file import SavedWindow, WindowFile
from app.terminal.workspace import Workspace
from common.errors import WtermError

_SAVE_SECONDS = 0.5


class Persistence:
    def __init__(self, workspace: Workspace, maskers: Maskers) -> None:
        self._workspace = workspace
        self._closed = False
        self._disk = ThreadPoolExecutor(
            1, "disk"
        )  # in order, and off the loop; a full disk only loses what was to be saved
        self._maskers = maskers
        self._file: WindowFile | None = None
        self._lost: tuple[WindowFile, SavedWindow] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._state: object = None
        self._in_use = False

    @property
    def _enabled(self) -> bool:
        return self._workspace.settings.remember and not self._closed

    @property
    def offer(self) -> str:
        """For the status line, until the user has got on with something else. The action stays."""
        if not self._lost or self._in_use:
            return ""
        count = len(self._lost[1].tabs)
        return "last window" if count == 1 else f"{count} tabs"

    async def look_for_lost_window(self) -> None:
        if not self._closed:
            self._disk.submit(remove_abandoned_pipes)
        if self._enabled:
            self._lost = await asyncio.wrap_future(self._disk.submit(window_file.abandoned))

    def restore(self) -> None:
        if not self._lost:
            raise WtermError("No window was lost.")
        (file, window), self._lost = self._lost, None
        workspace = self._workspace
        shell = workspace.last_shell
        untouched = len(workspace.panes) == 1 and shell.hooked and not (shell.blocks.all or shell.blocks.line_touched)
        spare = workspace.pane
        window_file.restore(workspace, window)
        if untouched and window.tabs:
            workspace.close(spare)
        self._save()
        self._disk.submit(file.remove)

    def block_ended(self, block: ShellBlock) -> None:
        self._in_use = True
        if self._enabled and not block.private:
            self._disk.submit(self._record, history.entry_of(block), self._environments())

    def changed(self, layout: bool = False) -> None:
        """Save soon, unless only the screens have changed."""
        shells = [pane.shell for pane in self._workspace.panes if pane.shell]
        state = [(shell.blocks.running, shell.blocks.all and shell.blocks.all[-1], shell.cwd) for shell in shells]
        if (layout or state != self._state) and not self._timer:
            self._state = state
            self._timer = asyncio.get_running_loop().call_later(_SAVE_SECONDS, self._save)

    def close(self, in_good_order: bool) -> None:
        if not in_good_order:
            self._save()
        self._closed = True
        self._disk.shutdown()
        # An offer that was seen and passed over is not made again.
        for file in (self._file, self._lost and self._lost[0]):
            if file and in_good_order:
                with suppress(OSError):
                    file.remove()

    def _save(self) -> None:
        self._timer = None
        if self._enabled and self._workspace.tabs and (window := window_file.capture(self._workspace)):
            self._disk.submit(self._write, window, self._environments())

    def _environments(self) -> list[dict[str, str]]:
        return [pane.shell.shell().env for pane in self._workspace.panes if pane.shell]

    def _record(self, entry: history.Entry, environments: list[dict[str, str]]) -> None:
        history.record(history.masked(entry, self._maskers.mask_for(entry.cwd, environments)))

    def _write(self, window: SavedWindow, environments: list[dict[str, str]]) -> None:
        window = window_file.masked(window, lambda folder: self._maskers.mask_for(folder, environments))
        self._file = self._file or WindowFile.claim()
        self._file.save(window)
