"""The parts of a transcript. Each turns itself into rows, and only when it is in view."""

from abc import abstractmethod

from rich.text import Text

from agent.protocol.events import Notice, UserMessage
from app.ui.common.rows import ACCENT, BAD, QUIET, WARNING, behind, clip, hanging, one_line, plain, wrap
from app.ui.conversation.markdown import MarkdownRows
from common.text import counted

MAX_CHARACTERS = 100_000  # that one unfolded item shows


class Item:
    compact = False  # compact neighbours have no blank row between them

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.unfolded = False
        self._drawn: tuple[object, list[Text]] = (None, [])

    def version(self) -> object:
        """Whatever its rows depend on."""
        return len(self.text)

    @abstractmethod
    def draw(self, width: int) -> list[Text]: ...

    def rows(self, width: int) -> list[Text]:
        key = (width, self.unfolded, self.version())
        if self._drawn[0] != key:
            self._drawn = (key, self.draw(width))
        return self._drawn[1]


def more(what: str) -> Text:
    return Text(f"… {what}", QUIET)


class UserPrompt(Item):
    """What the user sent."""

    def __init__(self, message: UserMessage) -> None:
        super().__init__(message.text)
        self._attachments = message.attachments

    def draw(self, width: int) -> list[Text]:
        rows = wrap(plain(self.text[: MAX_CHARACTERS if self.unfolded else 20 * width], "bold"), width - 2)
        if len(rows) > 12 and not self.unfolded:
            rows[10:] = [more(counted(self.text.count("\n") + 1, "line") + " in all")]
        rows += [clip(one_line(f"+ {label}", QUIET), width - 2) for label in self._attachments]
        return behind(Text("▌ ", ACCENT), rows, Text("▌ ", ACCENT))


class Answer(Item):
    _markdown: MarkdownRows | None = None

    def draw(self, width: int) -> list[Text]:
        if self._markdown is None or self._markdown.width != width:
            self._markdown = MarkdownRows(width)
        return self._markdown.of(self.text.replace("\r\n", "\n").replace("\r", "\\x0d"))


class Thought(Item):
    compact = True

    def draw(self, width: int) -> list[Text]:
        if self.unfolded:
            body = plain(self.text.strip()[-MAX_CHARACTERS:], f"{QUIET} italic")
            return [Text("▾ Thinking", QUIET), *hanging(Text("  "), body, width)]
        gist = one_line(self.text[:300].replace("**", ""), "italic")
        return [clip(Text.assemble("▸ Thinking  ", gist, style=QUIET), width)]


class Note(Item):
    def __init__(self, notice: Notice) -> None:
        super().__init__(notice.text)
        self._level = notice.level

    def draw(self, width: int) -> list[Text]:
        mark, colour = {"info": ("· ", QUIET), "warning": ("! ", WARNING), "error": ("✗ ", BAD)}[self._level]
        lines = plain(self.text.rstrip()[:MAX_CHARACTERS], BAD if self._level == "error" else "").split("\n")
        indent = Text("  " * (len(lines) > 2))  # in a list, so that each entry's start stands out
        rows = (row for line in lines for row in hanging(Text(), line, width - 2 - indent.cell_len, indent))
        return behind(Text(mark, f"bold {colour}"), rows)
