"""Images for a prompt: from a file, one dropped on the terminal, or the clipboard."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from agent.protocol.prompts import Image, as_image
from common.errors import WtermError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def named_path(text: str, folder: Path) -> Path:
    """A path as it is typed, or as terminals paste a dropped file: bare, quoted, escaped or as an address."""
    text = text.strip().removeprefix("@")
    if text.startswith("file://"):
        return Path(unquote(text.removeprefix("file://")))
    with suppress(ValueError):
        (text,) = shlex.split(text)
    return folder / os.path.expanduser(text)  # noqa: PTH111 - Path's raises for an unknown user


def dropped_image(pasted: str, folder: Path) -> Path | None:
    if len(pasted) < 1000 and pasted.strip().lstrip("'\"").startswith(("/", "~", "file://")):
        path = named_path(pasted, folder)
        with suppress(OSError):
            return path if path.suffix.lower() in _SUFFIXES and path.is_file() else None
    return None


def clipboard_image() -> Image:
    """Blocks."""
    if sys.platform == "darwin":
        argv = ["osascript", "-e", "the clipboard as «class PNGf»"]
    elif os.environ.get("WAYLAND_DISPLAY"):
        argv = ["wl-paste", "--type", "image/png"]
    else:
        argv = ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"]
    if not shutil.which(argv[0]):
        raise WtermError(f"Pasting an image needs {argv[0]}. Or attach a file, with /image PATH.")
    try:
        data = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=5).stdout
    except subprocess.SubprocessError:
        raise WtermError("The clipboard holds no image.") from None
    if in_hex := re.match("«data PNGf([0-9A-F]+)".encode(), data):
        data = bytes.fromhex(in_hex[1].decode())
    return as_image(data, "The clipboard's content")
