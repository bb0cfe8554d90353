"""The approval modes, from the strictest to the loosest."""

from typing import Literal

Mode = Literal["ask", "draft", "edits", "sandboxed", "all"]

MODES: dict[Mode, str] = {
    "ask": "Only reading runs unasked",
    "draft": "It works unasked in a private copy, and you review once",
    "edits": "Edits inside the project run unasked",
    "sandboxed": "Commands also run unasked, in a sandbox",
    "all": "Everything runs unasked, but what a deny rule names",
}
