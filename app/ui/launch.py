"""Starts the shell, shows it at once, and brings the window up around it."""

import asyncio
import gc
import importlib
import signal
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from app.settings import Settings, load_settings, user_file
from app.terminal.settings import KeySettings
from app.terminal.startup import find_shell
from app.terminal.workspace import Pane, Workspace
from app.ui.tty.first_pane import FirstPane
from app.ui.tty.own_keys import OwnKeys
from app.ui.tty.terminal import HostTerminal
from common.errors import WtermError
from common.project import project_root

_HEAD_START_SECONDS = 0.08  # a quick shell draws its prompt alone; a slow one warms up beside Textual
_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)


class Launch:
    """What the window starts with. A bad setting becomes a message: the user needs a terminal to mend it in."""

    def __init__(self, folder: Path, flags: dict[str, str | None]) -> None:
        self.folder, self.flags = folder, flags
        self.resume = False
        self.conversation: str | None = None
        self.read_settings()

    @property
    def settings_edited(self) -> bool:
        return self._stamp != _settings_stamp()

    def read_settings(self) -> None:
        self._stamp = _settings_stamp()
        self.problems: list[str] = []
        try:
            self.settings = load_settings(project_root(self.folder), **self.flags)
        except WtermError as error:
            self.settings = msgspec.convert({name: value for name, value in self.flags.items() if value}, Settings)
            self.problems.append(f"{error}\nThe terminal is using its default settings.")
        try:
            self.keys = OwnKeys(self.settings.keys)
        except WtermError as error:
            self.settings = msgspec.structs.replace(self.settings, keys=KeySettings())
            self.keys = OwnKeys(self.settings.keys)
            self.problems.append(f"{error}\nThe default keys are in use.")
        if (shell := self.settings.terminal.shell) and not find_shell(shell):
            self.problems.append(f"terminal.shell: {shell} was not found, so your usual shell is running.")


def _settings_stamp() -> tuple[int, int] | None:
    try:
        found = user_file().stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size


async def run_window(launch: Launch) -> int:
    """Returns the last shell's exit status, or 128 + N after signal N."""
    loop = asyncio.get_running_loop()
    signalled: asyncio.Future[int] = loop.create_future()

    def end(number: int) -> None:
        if not signalled.done():
            signalled.set_result(128 + number)

    for number in _SIGNALS:
        loop.add_signal_handler(number, end, number)
    sys.setswitchinterval(0.0005)  # modules load in threads, and a key must not wait 5 ms for each system call
    with HostTerminal(launch.settings.terminal.theme) as host:
        host.on_hang_up = lambda: end(signal.SIGHUP)
        columns, rows = host.size
        workspace = Workspace(launch.settings.terminal, columns, max(rows - 1, 1))

        def describe_host(pane: Pane) -> None:
            host.colours.tell(pane.program.screen)
            pane.program.kitty_keys = host.has_kitty_keys

        def describe_host_to_all() -> None:
            for pane in workspace.panes:
                describe_host(pane)

        workspace.on_pane, host.on_answers = describe_host, describe_host_to_all
        try:
            workspace.add_tab(workspace.new_shell(str(launch.folder)))
            first = FirstPane(host, workspace.pane.program, launch.keys)
            with suppress(TimeoutError):
                await asyncio.wait_for(first.drawn.wait(), _HEAD_START_SECONDS)
            module = await asyncio.to_thread(importlib.import_module, "app.ui.window.app")
            if not signalled.done() and not workspace.emptied.is_set():
                gc.freeze()  # or each full collection walks every loaded module, with keys waiting
                await module.WtermApp(launch, host, workspace, first).run_until(signalled)
        finally:
            await workspace.aclose()
    if signalled.done():
        return signalled.result()
    shell = workspace.last_shell
    if workspace.exit_status and not shell.hooked and not shell.blocks.line_touched and not shell.blocks.all:
        # It never gave a prompt, and its reason has gone with the alternate screen.
        print(
            f"wterm: {shell.name} ended with status {workspace.exit_status}.\n{shell.text()[-2000:]}", file=sys.stderr
        )
    return workspace.exit_status
