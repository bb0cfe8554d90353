"""The theme and the mouse, and the settings behind them, which apply as soon as their file is saved."""

from typing import Any

from textual.app import App

from app.terminal.workspace import Workspace
from app.ui.window import themes
from app.ui.window.notifications import Notifier
from app.ui.window.screen import MainScreen
from app.ui.window_settings import WindowSettings

_PROBLEM_SECONDS = 20


class Preferences:
    _theme: str

    def __init__(
        self, app: App[Any], settings: WindowSettings, workspace: Workspace, screen: MainScreen, notifier: Notifier
    ) -> None:
        self._app, self._settings, self._workspace = app, settings, workspace
        self._screen, self._notifier = screen, notifier
        self._adopt()

    def use_theme(self) -> None:
        """Also for when the outer terminal has told us its colours."""
        self._app.register_theme(theme := themes.theme_named(self._theme, self._screen.outer.colours))
        self._app.theme = theme.name

    def try_theme(self, name: str) -> None:
        self._theme = name
        self.use_theme()
        self._notifier.flash(f'To keep it, set theme = "{name}" under [terminal].')

    def toggle_mouse(self) -> None:
        ours = self._screen.captures_mouse = not self._screen.captures_mouse
        self._notifier.flash("wterm has the mouse." if ours else "The outer terminal has the mouse.")

    def show_problems(self) -> None:
        for problem in self._settings.problems:
            self._notifier.warn(problem, _PROBLEM_SECONDS)

    def follow_file(self) -> bool:
        """Whether the user's settings file has changed since the last look."""
        settings = self._settings
        if not settings.edited:
            return False
        before = settings.values.terminal, settings.values.keys, settings.problems
        settings.read()
        if before != (settings.values.terminal, settings.values.keys, settings.problems):
            self._adopt()
            self._app.clear_notifications()
            self.show_problems()
            self._notifier.flash("" if settings.problems else "The new settings are in use.")
            self._screen.draw("")
        return True

    def _adopt(self) -> None:
        self._workspace.settings = terminal = self._settings.values.terminal
        self._screen.captures_mouse, self._theme = terminal.mouse, terminal.theme.strip().lower()
        if self._theme not in themes.NAMES:
            self._settings.problems.append(f"terminal.theme: {self._theme!r} is not one of {', '.join(themes.NAMES)}.")
            self._theme = "auto"
        self.use_theme()
