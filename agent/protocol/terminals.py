"""What the agent knows of terminals: its own commands, each in a PTY, and the user's active pane."""

from typing import Protocol

from msgspec import Struct

# Said to the model of a command that may be ssh, or another shell.
INSIDE = "Commands typed inside it have no exit status of their own here, and may have run on another machine."
BLOCKS_ON_A_SCREEN = 10


class Shell(Struct, frozen=True):
    """The working directory and exported environment of the user's active shell."""

    cwd: str
    env: dict[str, str]


class Launch(Struct, frozen=True):
    argv: list[str]
    cwd: str
    env: dict[str, str]  # the whole environment
    title: str  # the command as the user saw it
    call_id: str = ""  # the tool call whose card shows it


class Keys(Struct, frozen=True):
    """Input for a program, sent in this order and encoded for the modes that it has set."""

    paste: str = ""
    text: str = ""
    keys: tuple[str, ...] = ()  # such as "enter", "ctrl+c", "up"


class Snapshot(Struct, frozen=True):
    text: str  # rendered, with wrapped lines joined; only the screen, for a full-screen program
    revision: int  # grows with each piece of output
    exit_status: int | None = None  # None while it runs; 128 + N after signal N
    full_screen: bool = False
    wants_password: bool = False
    user_has_keyboard: bool = False
    left_children: bool = False  # it has exited, and what it started with & lives on


class Block(Struct, frozen=True):
    """One command that the user ran."""

    command: str
    cwd: str
    output: str
    exit_status: int | None = None  # None while it runs
    seconds: float = 0.0


class PaneView(Struct, frozen=True):
    cwd: str
    screen: str
    full_screen: bool = False
    blocks: tuple[Block, ...] = ()  # oldest first; none where the shell has no hooks
    blocks_stopped: bool = False  # the shell has no hooks, or has been replaced: its blocks are not its last commands

    @property
    def commands_on_screen(self) -> list[str]:
        """Those whose output may be showing. Ask for `BLOCKS_ON_A_SCREEN` blocks or more."""
        return [one.command for one in self.blocks if one is self.blocks[-1] or one.command in self.screen]


class Terminals(Protocol):
    """Each method raises WtermError for a handle that it does not know, or where there is no user or pane."""

    async def shell(self) -> Shell: ...

    async def start(self, launch: Launch) -> str:
        """Run a program in a new PTY, and return its handle."""

    async def read(self, handle: str, wait_seconds: float = 0, after_revision: int | None = None) -> Snapshot:
        """Wait for the time, the exit, a password prompt or, if one is given, output past that revision."""

    async def write(self, handle: str, keys: Keys) -> None: ...

    async def kill(self, handle: str) -> None:
        """End the process group. The output can still be read."""

    async def release(self, handle: str) -> None:
        """Kill, and forget the handle."""

    async def hand_over(self, handle: str, reason: str) -> None:
        """Give the user the keyboard, until they give it back or the program ends."""

    async def read_pane(self, blocks: int) -> PaneView:
        """The user's active pane, with its last few blocks."""

    async def type_in_pane(self, keys: Keys) -> None: ...
