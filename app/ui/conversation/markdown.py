"""Markdown as rows. A growing text costs only its last block."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich.style import Style
from rich.text import Text

from app.ui.common.rows import ACCENT, GOOD, QUIET, behind, clip, one_line, plain, spread, wrap
from app.ui.conversation.code import code_rows

# HTML stays text, and so do link definitions: a block is drawn without those around it.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["reference", "inline"])
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_LIST_ITEM = re.compile(r"\s*([-+*]|\d+[.)])\s")
_CHECKBOX = re.compile(r"\[([ xX])\] ")
PLACE = re.compile(r"(?<![\w.@+~/:-])[\w.@+~/-]{0,300}(?:\.[A-Za-z]\w{0,9}|file):\d{1,9}\b")  # path:line
_SHELLS = ("", "sh", "bash", "zsh", "fish", "shell", "console")
_LONGEST_PARSED = 10_000  # a longer block keeps its inline marks
_DEEPEST = 19  # the parser drops what is nested deeper


def code_blocks(source: str) -> list[tuple[str, str]]:
    """The language and text of each."""
    tokens = _BLOCKS.parse(source)
    return [(token.info.strip(), token.content.rstrip("\n")) for token in tokens if token.tag == "code"]


class MarkdownRows:
    def __init__(self, width: int, *, reflow: bool = False) -> None:
        """A model means its line breaks. A file's are where an editor wrapped it, and `reflow` drops them."""
        self.width = width
        self._reflow = reflow
        self._settled: list[Text] = []
        self._settled_length = 0
        self._spaced = False

    def of(self, source: str) -> list[Text]:
        """The rows of a text that begins with the text of the last call."""
        lines = source[self._settled_length :].split("\n")
        done = 0
        for start in _block_starts("\n".join(lines[:-1]))[1:]:
            block = "\n".join(lines[done:start]) + "\n"
            self._settled += self._rows(block)
            self._settled_length += len(block)
            self._spaced = not (
                _LIST_ITEM.match(block) and lines[start - 1].strip() and _LIST_ITEM.match(lines[start] + " ")
            )
            done = start
        return self._settled + self._rows("\n".join(lines[done:]))

    def _rows(self, block: str) -> list[Text]:
        tokens = (_PARSER if len(block) < _LONGEST_PARSED else _BLOCKS).parse(block)
        parts = [part for token in tokens for part in (token, *(token.children or ()))]
        for part in parts:
            if self._reflow and part.type == "softbreak":
                part.type, part.content = "text", " "
        if any(part.level >= _DEEPEST for part in parts):
            rows = wrap(plain(block.strip("\n")), self.width)
        else:
            rows = _stack(Node(tokens), self.width, spaced=True)
        return [Text(), *rows] if rows and self._spaced else rows


def _block_starts(source: str) -> list[int]:
    """The first line of each outermost block, taking a list's items one by one."""
    starts = {
        token.map[0]
        for token in _BLOCKS.parse(source)
        if token.map and (token.level == 0 or (token.level == 1 and token.type == "list_item_open"))
    }
    return sorted(starts)


def _stack(parent: Node, width: int, spaced: bool) -> list[Text]:
    rows: list[Text] = []
    for node in parent.children:
        if rows and spaced:
            rows.append(Text())
        rows += _block(node, width)
    return rows


def _block(node: Node, width: int) -> list[Text]:
    match node.type:
        case "fence" | "code_block":
            language = next(iter(node.info.split()), "")
            code, place = node.content.rstrip("\n"), Text("to shell  " * (language.lower() in _SHELLS), QUIET)
            place.apply_meta({"place": code})
            top = spread(Text.assemble("╭ ", one_line(language), style=QUIET), place + Text("copy", QUIET), width)
            top.apply_meta({"copy": code})
            return [top, *code_rows(code, language, width)]
        case "heading":
            return wrap(Text.assemble(_inline(node), style=f"bold {ACCENT}" if node.tag <= "h2" else "bold"), width)
        case "bullet_list" | "ordered_list":
            return _stack(node, width, spaced=False)
        case "list_item":
            marker = _take_checkbox(node) or Text(f"{node.info}. " if node.info else "• ", QUIET)
            return behind(marker, _stack(node, width - marker.cell_len, spaced=False) or [Text()])
        case "blockquote":
            return behind(Text("▎ ", QUIET), _stack(node, width - 2, spaced=True), Text("▎ ", QUIET))
        case "table":
            rows = (row for part in node.children for row in part.children)
            return list(_table([[_inline(cell) for cell in row.children] for row in rows], width))
        case "hr":
            return [Text("─" * width, QUIET)]
    return wrap(_inline(node), width)


def _take_checkbox(item: Node) -> Text | None:
    """The mark of a task, whose `[x]` then leaves its text."""
    first = item
    while first.children:
        first = first.children[0]
    in_paragraph = first.type == "text" and item.children[0].type == "paragraph"
    if not (in_paragraph and first.token and (box := _CHECKBOX.match(first.content))):
        return None
    first.token.content = first.content[box.end() :]
    number = f"{item.info}. " if item.info else ""
    return Text.assemble((number, QUIET), ("○ ", QUIET) if box[1] == " " else ("✓ ", GOOD))


def _inline(node: Node) -> Text:
    if node.type in ("softbreak", "hardbreak"):
        return Text("\n")
    if not node.children and node.token:
        text = plain(node.content, "cyan" if node.type == "code_inline" else "")
        for found in PLACE.finditer(text.plain):
            text.stylize(Style(underline=True, meta={"open": found[0]}), *found.span())
        return text
    text = Text.assemble(*map(_inline, node.children), style=_INLINE_STYLES.get(node.type, ""))
    # An address is always shown: a label could otherwise pass for another address.
    address = str(node.attrs.get("href") or node.attrs.get("src") or "") if node.type in ("link", "image") else ""
    if address.startswith(("https://", "http://")):
        text.stylize(Style(link=address))
    return Text.assemble(text, " ", plain(f"({address})", QUIET)) if address and address != text.plain else text


def _table(cells: list[list[Text]], width: int) -> Iterator[Text]:
    """Columns where they fit, and otherwise one record after another."""
    head, *body = cells
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= width or not body:
        for row in cells:
            padded = (cell + " " * (size - cell.cell_len) for cell, size in zip(row, widths, strict=True))
            yield clip(Text("  ", "bold" if row is head else "").join(padded), width)
            if row is head:
                yield clip(Text("  ".join("─" * size for size in widths), QUIET), width)
        return
    for first, *others in body:
        yield from wrap(Text.assemble(first, style="bold"), width)
        for name, cell in zip(head[1:], others, strict=True):
            yield from behind(Text("  "), wrap(Text.assemble((f"{name.plain}: ", QUIET), cell), width - 2))
