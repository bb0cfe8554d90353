"""Coding agents that run in a pane, known by their process and by the titles, progress and notifications they send."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from app.terminal.shell import ShellProgram

# The most urgent first. "done" lasts until the user has looked.
AgentState = Literal["needs you", "ready to review", "failed", "done", "working", "idle"]

_PROGRAMS = {
    **dict.fromkeys(("claude", "claude-code"), "Claude Code"),
    **dict.fromkeys(("gemini", "gemini-cli"), "Gemini CLI"),
    **dict.fromkeys(("opencode", "opencode-ai"), "OpenCode"),
    **dict.fromkeys(("aider", "aider-chat"), "Aider"),
    **dict.fromkeys(("qwen", "qwen-code"), "Qwen Code"),
    **{name: name.title() for name in ("codex", "copilot", "amp", "crush", "droid", "kimi", "cline")},
    "cursor-agent": "Cursor",
}
# What may stand before the program's own name.
_LAUNCHER = re.compile(
    r"node|bunx?|deno|npx|npm|pnpm|yarn|exec|dlx|x|uvx?|pipx|tool|run|python[\d.]*|env|(ba|z)?sh|wterm(_launcher)?|draft"
    r"|[0-9a-f]{8}"
)
_PACKAGE = re.compile(r"node_modules/(?:@[^/]+/)?([^/]+)")
_SPINNER = re.compile(r"\W*[\u2801-\u28ff◐-◓✦⏲]")
_WAITS = re.compile(r"^\W*✋|action required", re.IGNORECASE)
_IDLE_CLAUDE = "✳"
_AGAIN_SECONDS = 1.0  # a launcher may yet replace itself with the agent


class PaneAgent(NamedTuple):
    name: str
    task: str
    state: AgentState


def agent_named_by(argv: Sequence[str]) -> str:
    for word in " ".join(argv[:1]).split() + list(argv[1:12]):  # a process may have put it all in its title
        name = re.sub(r"@[^@/]*$|\.([cm]?js|py|exe)$", "", word.rpartition("/")[2])
        if found := next((one for one in (name, *_PACKAGE.findall(word)) if one in _PROGRAMS), ""):
            return _PROGRAMS[found]
        if not (word.startswith("-") or "=" in word or _LAUNCHER.fullmatch(name)):
            break
    return ""


class AgentWatch:
    def __init__(self, shell: ShellProgram) -> None:
        self._shell = shell
        self._group: int | None = None
        self._name, self._looked_at = "", 0.0
        self._call: str | None = None  # the words of a notification that the user has not seen
        self._was_working = self._is_done = False

    def called(self, text: str) -> None:
        """By a notification, or by the bell."""
        if self.look():
            self._call = text or self._call or ""

    def seen(self) -> None:
        self._call, self._is_done = None, False

    def look(self) -> PaneAgent | None:
        screen = self._shell.screen
        if not (name := self._find_name()):
            return None
        title = screen.title
        is_working = screen.progress == "running" or bool(_SPINNER.match(title))
        if is_working != self._was_working:
            self._was_working, self._is_done = is_working, not is_working
            self._call = None if is_working else self._call
        states: dict[AgentState, bool] = {
            "needs you": self._call is not None or screen.progress == "paused" or bool(_WAITS.search(title)),
            "failed": screen.progress == "failed",
            "working": is_working,
            "done": self._is_done,
        }
        state: AgentState = next((state for state, holds in states.items() if holds), "idle")
        return PaneAgent(name, self._call or re.sub(rf"^\W+({name}$)?", "", title), state)

    def _find_name(self) -> str:
        shell = self._shell
        if (group := None if shell.at_prompt else shell.pty.foreground_group) != self._group:
            if self._name:
                shell.screen.progress = ""
            self._group, self._name, self._looked_at, self._was_working = group, "", 0.0, False
            self.seen()
        if group and not self._name and time.monotonic() > self._looked_at + _AGAIN_SECONDS:
            import psutil

            with suppress(psutil.Error, OSError):
                argv = psutil.Process(group).cmdline()
                is_remote = shell.screen.title.startswith(_IDLE_CLAUDE) and argv[:1] in (["ssh"], ["mosh-client"])
                self._name = agent_named_by(argv) or _PROGRAMS["claude"] * is_remote
            self._looked_at = time.monotonic() * (group != shell.pid or not shell.hooked)
        return self._name
