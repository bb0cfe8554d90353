"""The theme and the mouse, and the settings behind them, which apply as soon as their file is saved."""

from typing import TYPE_CHECKING

from app.ui.window import themes

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

_PROBLEM_SECONDS = 20


class Preferences:
    mouse: bool  # whether wterm takes it from the host
    _theme: str

    def __init__(self, window: "WtermApp") -> None:
        self._window = window
        self._adopt()

    def use_theme(self, name: str = "") -> None:
        """With no name the present one, for when the host has told us its colours."""
        self._theme = name or self._theme
        self._window.register_theme(theme := themes.theme_named(self._theme, self._window.host.colours))
        self._window.theme = theme.name

    def toggle_mouse(self) -> None:
        self.mouse = not self.mouse
        self._window.status_line.flash("wterm has the mouse." if self.mouse else "The host terminal has the mouse.")

    def show_problems(self) -> None:
        for problem in self._window.launch.problems:
            self._window.warn(problem, _PROBLEM_SECONDS)

    def follow_file(self) -> bool:
        """Whether the user's settings file has changed since the last look."""
        window, launch = self._window, self._window.launch
        if not launch.settings_edited:
            return False
        before = launch.settings.terminal, launch.settings.keys, launch.problems
        launch.read_settings()
        if before != (launch.settings.terminal, launch.settings.keys, launch.problems):
            self._adopt()
            window.clear_notifications()
            self.show_problems()
            window.status_line.flash("" if launch.problems else "The new settings are in use.")
            window.draw("")
        return True

    def _adopt(self) -> None:
        launch = self._window.launch
        self._window.workspace.settings = terminal = launch.settings.terminal
        self.mouse, self._theme = terminal.mouse, terminal.theme.strip().lower()
        if self._theme not in themes.NAMES:
            launch.problems.append(f"terminal.theme: {self._theme!r} is not one of {', '.join(themes.NAMES)}.")
            self._theme = "auto"
        self.use_theme()
