"""The variables that a sandboxed command keeps."""

import fnmatch
from collections.abc import Mapping, Sequence

from agent.policy.secrets.values import is_secret_name, values_in_variables

_LEAD_OUTSIDE = {"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "TMUX", "XDG_RUNTIME_DIR"}
_LEAD_OUTSIDE |= {"ALL_PROXY", "all_proxy"}


def without_sockets(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _LEAD_OUTSIDE}


def secret_variables(env: Mapping[str, str], passed: Sequence[str]) -> set[str]:
    """Those with a secret's name or a password in their value, unless a pattern in `passed` names them."""
    secret = {
        name
        for name, value in env.items()
        if name != "PWD" and (is_secret_name(name) or any(values_in_variables({name: value})))
    }
    if secret & (of_git := set(fnmatch.filter(env, "GIT_CONFIG_[CKV]*"))):  # git fails if it gets only some
        secret |= of_git
    return secret - {name for pattern in passed for name in fnmatch.filter(secret, pattern)}
