"""What can be done with a block. With none named, each takes the active pane's last."""

from typing import TYPE_CHECKING

from agent.policy.secrets.shapes import holds_mask
from agent.protocol.terminals import INSIDE, Block, Keys
from app.terminal.blocks import ShellBlock
from app.terminal.shell import ShellProgram
from common.errors import WtermError
from common.text import encodable, shortened

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

MOST_ATTACHED_CHARACTERS = 20_000


def _last(shell: ShellProgram) -> ShellBlock:
    if not shell.hooked:
        raise WtermError("This shell has no hooks, so no blocks.")
    if not shell.blocks.all:
        raise WtermError("No command has run here yet.")
    return shell.blocks.all[-1]


def _snapshot(window: "WtermApp", block: ShellBlock | None) -> Block:
    shell = window.workspace.last_shell
    return shell.blocks.snapshot(block or _last(shell))


def copy_command(window: "WtermApp", block: ShellBlock | None = None) -> None:
    window.desk.copy(_snapshot(window, block).command)


def copy_output(window: "WtermApp", block: ShellBlock | None = None) -> None:
    if not (output := _snapshot(window, block).output):
        raise WtermError("That command printed nothing.")
    window.desk.copy(output)


def place_on_line(window: "WtermApp", command: str, *, run: bool = False) -> None:
    shell = window.workspace.last_shell
    if run and not shell.at_prompt:
        raise WtermError("The shell is busy.")
    if run and holds_mask(command):
        raise WtermError("That command was saved without its secret, so it cannot be run as it is.")
    if "\n" in command and not run and not shell.screen.mode(2004):
        window.desk.copy(command)
        raise WtermError("This shell would run several lines at once, so they were copied instead.")
    window.desk.focus_terminal()
    if run:  # what was half typed must not become part of it; with no space to erase, bash would beep
        shell.send(Keys(keys=("space", "ctrl+e", "ctrl+u")))
    shell.send(Keys(paste=command, keys=("enter",) if run else ()))


def run_again(window: "WtermApp", block: ShellBlock | None = None) -> None:
    block = block or _last(window.workspace.last_shell)
    place_on_line(window, " " * block.private + block.command, run=True)


async def attach(window: "WtermApp", block: ShellBlock | None = None) -> None:
    """A selection comes first; a full-screen program, or a shell with no blocks, gives its screen."""
    shell, selection = window.workspace.last_shell, window.deck.active_view.selection
    if not block and selection and selection.text():
        await _attach(window, "selection", shortened(selection.text(), MOST_ATTACHED_CHARACTERS))
    elif block or (shell.blocks.all and shell.hooked and not shell.full_screen):
        await _attach_block(window, block or _last(shell))
    else:
        await _attach_screen(window)


async def fix(window: "WtermApp", block: ShellBlock | None = None) -> None:
    """Only at a prompt of the hooked shell is the last failed block known to be the last failure."""
    shell, task = window.workspace.last_shell, "Find the last failure in this, and fix its cause."
    if not block and not shell.at_prompt:
        await _attach_screen(window)
    elif block := block or next((one for one in reversed(shell.blocks.all) if one.failed or one.interactive), None):
        await _attach_block(window, block)
        task = task if block.interactive else "Find out why this command failed, and fix the cause."
    else:
        raise WtermError("No command has failed in this pane.")
    (await window.desk.panel()).submit(task)


async def _attach_block(window: "WtermApp", block: ShellBlock) -> None:
    found = _snapshot(window, block)
    ending = "is still running" if found.exit_status is None else f"exited with status {found.exit_status}"
    inside = f". {INSIDE}" * block.interactive
    output = shortened(found.output, MOST_ATTACHED_CHARACTERS)
    text = f"$ {found.command}\n(in {found.cwd}; it {ending}{inside})\n{output}"
    await _attach(window, f"$ {found.command.splitlines()[0]}", text)


async def _attach_screen(window: "WtermApp") -> None:
    shell = window.workspace.last_shell
    screen = shell.view(0).screen
    if running := shell.blocks.running:
        why, advice = f"`{encodable(running.command).splitlines()[0][:40]}` is still running", INSIDE
    elif not shell.hooked:
        why, advice = "This shell reports no commands", "Their exit statuses are not known."
    else:
        return await _attach(window, "screen", screen)
    await _attach(window, "screen", f"({why}, so this is the screen. {advice})\n{screen}")
    return window.status_line.flash(f"{why}, so the agent gets the screen.")


async def _attach(window: "WtermApp", label: str, text: str) -> None:
    (await window.desk.panel()).attach(label, text)
    window.side.take_focus()
