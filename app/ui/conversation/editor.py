"""The prompt's text and history: prompt-toolkit's buffer and readline commands, with no screen of their own."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.clipboard import InMemoryClipboard
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding.bindings.named_commands import get_by_name
from rich.cells import split_graphemes

from common.errors import WtermError
from common.text import counted, visible

LONGEST_REMEMBERED = 20_000
LONGEST_PASTE = 1_000_000

_READLINE = {
    "home": "beginning-of-line",
    "ctrl+a": "beginning-of-line",
    "end": "end-of-line",
    "ctrl+e": "end-of-line",
    "ctrl+left": "backward-word",
    "alt+left": "backward-word",
    "alt+b": "backward-word",
    "ctrl+right": "forward-word",
    "alt+right": "forward-word",
    "alt+f": "forward-word",
    "ctrl+k": "kill-line",
    "ctrl+u": "unix-line-discard",
    "ctrl+w": "unix-word-rubout",
    "alt+backspace": "backward-kill-word",
    "ctrl+backspace": "backward-kill-word",
    "alt+d": "kill-word",
    "ctrl+delete": "kill-word",
    "alt+y": "yank",
}


class Editor:
    def __init__(self) -> None:
        self.on_new_prompt: Callable[[str], None] = lambda text: None
        self.history = InMemoryHistory()
        self.buffer = Buffer(history=self.history, multiline=True)
        self._pastes: dict[str, str] = {}
        self._recalled = 0  # how far back in the history the text is from
        self._draft = ""
        # All that the readline commands use of a key press and its application.
        application = SimpleNamespace(clipboard=InMemoryClipboard(), output=SimpleNamespace(bell=lambda: None))
        self._press: Any = SimpleNamespace(current_buffer=self.buffer, app=application, arg=1, is_repeat=False)

    @property
    def text(self) -> str:
        return self.buffer.text

    def replace(self, text: str) -> None:
        self.buffer.save_to_undo_stack()
        self.buffer.document = Document(self._label(text) if len(text) > LONGEST_REMEMBERED else visible(text))

    def insert(self, text: str) -> None:
        if len(text) > 1 or text.isspace() or not self.text:
            self.buffer.save_to_undo_stack()
        self.buffer.insert_text(visible(text))

    def paste(self, text: str) -> None:
        """A long paste stands in the prompt as a label, and is sent whole."""
        if len(text) > LONGEST_PASTE:
            raise WtermError(f"That paste is over {LONGEST_PASTE:,} characters. Save it, and mention it as @file.")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.insert(self._label(text) if len(text.splitlines()) > 20 or len(text) > 2000 else text)

    def _label(self, text: str) -> str:
        label = f"[paste {len(self._pastes) + 1}: {counted(len(text.splitlines()), 'line')}]"
        self._pastes[label] = text
        return label

    def edit(self, key: str) -> bool:
        """Apply an editing key. False if it is none."""
        buffer = self.buffer
        if key in _READLINE:
            buffer.save_to_undo_stack()
            get_by_name(_READLINE[key]).handler(self._press)
        elif key in ("left", "ctrl+b"):
            buffer.cursor_position -= self._grapheme(-1)
        elif key in ("right", "ctrl+f"):
            buffer.cursor_position += self._grapheme(1)
        elif key in ("backspace", "shift+backspace", "ctrl+h"):
            buffer.delete_before_cursor(self._grapheme(-1))
        elif key in ("delete", "ctrl+d"):
            buffer.delete(self._grapheme(1))
        elif key in ("ctrl+z", "ctrl+underscore"):
            buffer.undo()
        else:
            return False
        return True

    def _grapheme(self, direction: int) -> int:
        """The length of what a person sees as one character, before or after the cursor."""
        document = self.buffer.document
        near = document.current_line_before_cursor[-40:] if direction < 0 else document.current_line_after_cursor[:40]
        spans, _ = split_graphemes(near.replace("\t", " "))
        start, end, _ = spans[-1 if direction < 0 else 0] if spans else (0, 1, 0)
        return end - start

    def suggestion(self) -> str:
        """How an earlier prompt went on from here."""
        document = self.buffer.document
        if not document.is_cursor_at_the_end or document.line_count > 1:
            return ""
        found = AutoSuggestFromHistory().get_suggestion(self.buffer, document)
        return visible(found.text[:500]) if found else ""

    def recall(self, steps_back: int) -> None:
        """Walk the history. What was being typed waits at its near end."""
        earlier = self.history.get_strings()
        if not 0 <= self._recalled + steps_back <= len(earlier):
            return
        if not self._recalled:
            self._draft = self.text
        self._recalled += steps_back
        self.replace(earlier[-self._recalled] if self._recalled else self._draft)

    @property
    def with_pastes(self) -> str:
        text = self.text.strip()
        for label, pasted in reversed(self._pastes.items()):  # a later one may hold an earlier one's label
            text = text.replace(label, pasted)
        return text

    def take(self) -> str:
        """Empty the prompt, and remember what it held."""
        text = self.with_pastes
        self._pastes, self._recalled = {}, 0
        self.buffer.reset()
        if 0 < len(text) <= LONGEST_REMEMBERED and [text] != self.history.get_strings()[-1:]:
            self.history.append_string(text)
            self.on_new_prompt(text)
        return text
