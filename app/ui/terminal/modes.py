"""The states in which keys steer a pane rather than its program: browsing, typing a search, choosing a link."""

from collections.abc import Callable
from itertools import product
from typing import Protocol

from textual.events import Key

from app.terminal.blocks import ShellBlock
from app.terminal.ghostty.screen import Point
from app.terminal.links import Link
from app.terminal.scrollback import MAX_MATCHES, Browser
from app.ui.common.format import duration
from app.ui.terminal.view import TerminalView
from common.errors import WtermError

Hints = list[tuple[str, str]]
_LABEL_LETTERS = "asdfjklghwertyuiopzxcvbnm"

_MOVES: dict[str, Callable[[Browser], object]] = {
    name: move
    for names, move in {
        "k up": lambda browser: browser.move(-1),
        "j down": lambda browser: browser.move(1),
        "h left": lambda browser: browser.move(0, -1),
        "l right": lambda browser: browser.move(0, 1),
        "w": lambda browser: browser.by_word(forward=True),
        "e": lambda browser: browser.by_word(forward=True, to_end=True),
        "b": lambda browser: browser.by_word(forward=False),
        "0 ^ home": lambda browser: browser.go(Point(browser.cursor.row, 0)),
        "$ end": Browser.to_line_end,
        "pageup ctrl+b": lambda browser: browser.page(-1),
        "pagedown ctrl+f": lambda browser: browser.page(1),
        "ctrl+u": lambda browser: browser.page(-0.5),
        "ctrl+d": lambda browser: browser.page(0.5),
        "g": lambda browser: browser.go(Point(0, 0)),
        "G": lambda browser: browser.move(1 << 30),
        "[ { shift+up": lambda browser: browser.by_block(forward=False),
        "] } shift+down": lambda browser: browser.by_block(forward=True),
        "n": lambda browser: browser.next_match(older=True),
        "N": lambda browser: browser.next_match(older=False),
        "v space": lambda browser: browser.select("cell"),
        "V": lambda browser: browser.select("line"),
    }.items()
    for name in names.split()
}
_BLOCK_JUMPS = ("[", "]", "{", "}", "shift+up", "shift+down")
_AMONG_BLOCKS = {"up": "[", "down": "]"}


def key_name(key: Key) -> str:
    """The character for a printable key, as menus show it."""
    printable = key.is_printable and key.key != "space" and not key.key.startswith(("alt+", "ctrl+"))
    return str(key.character) if printable else key.key


class TextHandler(Protocol):
    """What the window does with a pane's text."""

    def links(self, view: TerminalView) -> list[Link]: ...

    def open_link(self, link: Link) -> None: ...

    def copy(self, text: str) -> None: ...

    def paste(self, view: TerminalView) -> None: ...


class InputMode(Protocol):
    view: TerminalView
    takes_text: bool

    def press(self, key: Key) -> bool:
        """Whether the mode goes on."""

    def status(self) -> tuple[str, Hints]: ...

    def leave(self) -> None: ...


class Browsing:
    def __init__(
        self,
        view: TerminalView,
        copy: Callable[[str], None],
        block_key: Callable[[str, ShellBlock], bool],
        *,
        searching: bool,
    ) -> None:
        """`block_key` acts on a block, and is false for a key that means nothing there."""
        self.view, self._copy_text, self._block_key = view, copy, block_key
        self.browser = view.browser = Browser(view.program.screen, view.blocks)
        self.takes_text = searching
        self.by_blocks = False  # the arrows then jump, and the status line names what can be done with one

    def press(self, key: Key) -> bool:
        name, browser = key_name(key), self.browser
        if self.takes_text and name not in ("pageup", "pagedown"):
            return self._edit_query(key)
        if self.by_blocks and not browser.selection:
            name = _AMONG_BLOCKS.get(name, name)
        if name in _MOVES:
            _MOVES[name](browser)
            self.by_blocks = name in _BLOCK_JUMPS
        elif name in ("/", "?"):
            self.takes_text = True
            browser.find("")
        elif name in ("y", "enter"):
            self._copy()
            return False
        elif (block := browser.block) and self._block_key(name, block):
            return False
        elif name == "escape" and browser.selection:
            browser.selection = None
        elif name in ("q", "escape", "ctrl+c"):
            return False
        return True

    def status(self) -> tuple[str, Hints]:
        browser = self.browser
        found = f"over {MAX_MATCHES:,} matches" if browser.query and not browser.search else "no match"
        if browser.search and (position := browser.search.position)[1]:
            found = "{} of {}".format(*position)
        if self.takes_text:
            hints = [("enter", "keep"), ("↑↓", "older, newer"), ("esc", "cancel")]
            return f"Find: {browser.query}▏ {found if browser.query else ''}", hints
        if browser.selection:
            return "Select", [("y", "copy"), ("V", "lines"), ("w b $", "move"), ("esc", "drop")]
        if browser.query:
            return f"{browser.query}: {found}", [
                ("q", "leave"),
                ("n N", "older, newer"),
                ("v", "select"),
                ("y", "copy"),
            ]
        if not self.by_blocks or not (block := browser.block):
            return "Browse", [("q", "leave"), ("↑↓", "move"), ("v", "select"), ("/", "find"), ("[ ]", "blocks")]
        verdict = (
            "running"
            if block.exit_status is None
            else f"exit {block.exit_status} · {duration(block.seconds, decimals=1)}"
        )
        actions = [("↑↓", "blocks"), ("o", "output"), ("c", "command"), ("r", "rerun"), ("a", "attach"), ("f", "fix")]
        return verdict, [("q", "leave"), *actions]

    def leave(self) -> None:
        self.browser.close()
        self.view.browser = None

    def _copy(self) -> None:
        browser = self.browser
        screen = self.view.program.screen
        span = browser.match if browser.match and browser.match[0] == browser.cursor else None
        text = (
            browser.selection.text() if browser.selection else screen.text(*span or screen.line_at(browser.cursor.row))
        )
        if text:
            self._copy_text(text)

    def _edit_query(self, key: Key) -> bool:
        browser = self.browser
        if key.is_printable:
            browser.find(browser.query + str(key.character))
        elif key.key in ("backspace", "ctrl+u"):
            browser.find(browser.query[:-1] if key.key == "backspace" else "")
        elif key.key in ("up", "down"):
            browser.next_match(older=key.key == "up")
        elif key.key == "enter":
            self.takes_text = False
        return key.key not in ("escape", "ctrl+c")


class ChoosingLink:
    takes_text = False

    def __init__(self, view: TerminalView, handler: TextHandler) -> None:
        self.view, self._handler = view, handler
        if not (links := handler.links(view)):
            raise WtermError("No link or file name is in view.")
        labels = map("".join, product(_LABEL_LETTERS, repeat=1 if len(links) <= len(_LABEL_LETTERS) else 2))
        view.labels = dict(zip(labels, reversed(links), strict=False))

    def press(self, key: Key) -> bool:
        view, name = self.view, key_name(key)
        if link := view.labels.get(name.lower()) if len(name) == 1 else None:
            if name.isupper():
                self._handler.copy(f"{link.target}:{link.line}" if link.line else str(link.target))
            else:
                self._handler.open_link(link)
            return False
        view.labels = {label[1:]: link for label, link in view.labels.items() if label[0] == name.lower()}
        return bool(view.labels)

    def status(self) -> tuple[str, Hints]:
        return "Links", [("letter", "open"), ("shift+letter", "copy"), ("esc", "cancel")]

    def leave(self) -> None:
        self.view.labels = {}
