"""The environment variables that tie a pane to its session, and to whichever client is attached."""

import os
from collections.abc import Mapping

PID_VARIABLE = "WTERM_PID"  # the holder's, which outlives any window
SESSION_VARIABLE = "WTERM_SESSION"  # an id, since the name can change
PANE_VARIABLE = "WTERM_PANE"
# These lead to the user's desktop or connection, so they change with each client that attaches.
_SOCKETS = ("SSH_AUTH_SOCK", "KRB5CCNAME", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS")
CLIENT_VARIABLES = (
    *_SOCKETS,
    *("SSH_AGENT_PID", "SSH_ASKPASS", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "WINDOWID", "XDG_SESSION_TYPE"),
    *("XDG_CURRENT_DESKTOP", "SWAYSOCK", "I3SOCK", "HYPRLAND_INSTANCE_SIGNATURE", "TMUX", "TMUX_PANE", "STY"),
    *("BROWSER", "GIT_ASKPASS", "VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE", "VSCODE_GIT_ASKPASS_NODE"),
    *("VSCODE_GIT_ASKPASS_MAIN", "COLORTERM", "COLORFGBG"),
)


def client_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in CLIENT_VARIABLES if name in environment}


def client_sockets() -> dict[str, str]:
    """Those without which a running process cannot reach the present client's keys or desktop."""
    return {name: os.environ[name] for name in _SOCKETS if name in os.environ}


def with_current_client(environment: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """A shell's variables, with the present client's in place of those that it was given and has left unchanged."""
    stale = {name for name in CLIENT_VARIABLES if environment.get(name) == given.get(name)}
    kept = {name: value for name, value in environment.items() if name not in stale}
    return kept | {name: os.environ[name] for name in stale if name in os.environ}


def adopt_client_variables(environment: Mapping[str, str]) -> None:
    """Into this process's own. TERM is only for the window, since panes have theirs."""
    for name in (*CLIENT_VARIABLES, "TERM"):
        os.environ.pop(name, None)
        if name in environment:
            os.environ[name] = environment[name]
