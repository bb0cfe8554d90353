"""How wterm starts another process of its own."""

import sys


def own_command(*words: str) -> list[str]:
    """`wterm WORDS`, isolated from the working directory and PYTHON* variables of the user's project."""
    return [sys.executable, "-I", "-m", "wterm_launcher", *words]
