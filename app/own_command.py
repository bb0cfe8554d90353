"""How wterm starts another process of its own."""

import sys


def own_module(name: str, *words: str) -> list[str]:
    """Isolated from the working directory and the PYTHON* variables of the user's project."""
    return [sys.executable, "-E", "-P", "-m", name, *words]


def own_command(*words: str) -> list[str]:
    """`wterm WORDS`."""
    return own_module("wterm_launcher", *words)
