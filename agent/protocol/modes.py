"""The approval modes, from the strictest to the loosest."""

from typing import Literal

Mode = Literal["ask", "edits", "sandboxed", "all"]

MODES: dict[Mode, str] = {
    "ask": "Only reading runs unasked",
    "edits": "Edits inside the project also run unasked",
    "sandboxed": "Commands also run unasked, in a sandbox",
    "all": "Everything runs unasked, but what a deny rule names",
}
