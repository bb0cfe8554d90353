"""Starts the shell, shows it at once, and brings the window up around it."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from app.terminal.workspace import Pane, Workspace
from app.ui.common.loading import preload
from app.ui.tty.first_pane import FirstPane
from app.ui.tty.terminal import OuterTerminal
from app.ui.window_settings import WindowSettings

if TYPE_CHECKING:
    from app.ui.services import AgentServices

_HEAD_START_SECONDS = 0.08  # a quick shell draws its prompt alone; a slow one warms up beside Textual
_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)


async def run_window(
    settings: WindowSettings, load_services: Callable[[], "AgentServices"], first_prompt: str = ""
) -> int:
    """`first_prompt` opens the panel. Returns the last shell's exit status, or 128 + N after signal N."""
    loop = asyncio.get_running_loop()
    signalled: asyncio.Future[int] = loop.create_future()

    def end(number: int) -> None:
        if not signalled.done():
            signalled.set_result(128 + number)

    for number in _SIGNALS:
        loop.add_signal_handler(number, end, number)
    sys.setswitchinterval(0.0005)  # modules load in threads, and a key must not wait 5 ms for each system call
    with OuterTerminal(settings.values.terminal.theme) as outer:
        outer.on_hang_up = lambda: end(signal.SIGHUP)
        columns, rows = outer.size
        workspace = Workspace(settings.values.terminal, columns, max(rows - 1, 1))

        def describe_outer(pane: Pane) -> None:
            outer.colours.tell(pane.program.screen)
            pane.program.kitty_keys = outer.has_kitty_keys

        def describe_outer_to_all() -> None:
            for pane in workspace.panes:
                describe_outer(pane)

        workspace.on_pane, outer.on_answers = describe_outer, describe_outer_to_all
        try:
            workspace.add_tab(workspace.new_shell(str(settings.folder)))
            first = FirstPane(outer, workspace.pane.program, settings.keys)
            with suppress(TimeoutError):
                await asyncio.wait_for(first.drawn.wait(), _HEAD_START_SECONDS)
            await preload("app.ui.window.app")
            from app.ui.window.app import WtermApp

            services = await asyncio.to_thread(load_services)
            if not signalled.done() and not workspace.emptied.is_set():
                gc.freeze()  # or each full collection walks every loaded module, with keys waiting
                await WtermApp(settings, outer, workspace, services, first, first_prompt).run_until(signalled)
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
