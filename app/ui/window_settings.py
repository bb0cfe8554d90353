"""The window's settings, read again when the user's file is saved."""

from pathlib import Path

import msgspec

from app.settings import Settings, load_settings, user_file
from app.terminal.settings import KeySettings
from app.terminal.startup import find_shell
from app.ui.tty.own_keys import OwnKeys
from common.errors import WtermError
from common.project import project_root


class WindowSettings:
    """A bad setting becomes a message: the user needs a terminal to fix it in."""

    def __init__(self, folder: Path, flags: dict[str, str | None]) -> None:
        self.folder, self.flags = folder, flags
        self.read()

    @property
    def edited(self) -> bool:
        return self._stamp != _settings_stamp()

    def read(self) -> None:
        self._stamp = _settings_stamp()
        self.problems: list[str] = []
        try:
            self.values = load_settings(project_root(self.folder), **self.flags)
        except WtermError as error:
            self.values = msgspec.convert({name: value for name, value in self.flags.items() if value}, Settings)
            self.problems.append(f"{error}\nThe terminal is using its default settings.")
        try:
            self.keys = OwnKeys(self.values.keys)
        except WtermError as error:
            self.values = msgspec.structs.replace(self.values, keys=KeySettings())
            self.keys = OwnKeys(self.values.keys)
            self.problems.append(f"{error}\nThe default keys are in use.")
        if (shell := self.values.terminal.shell) and not find_shell(shell):
            self.problems.append(f"terminal.shell: {shell} was not found, so your usual shell is running.")


def _settings_stamp() -> tuple[int, int] | None:
    try:
        found = user_file().stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size
