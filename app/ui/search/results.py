"""Places in the code, as a list with a preview of the highlighted one: beside it where there is room, else below."""

from collections.abc import Sequence
from pathlib import Path

from textual import events
from textual.containers import Container
from textual.content import Content

from app.ui.common.format import single_line
from app.ui.dialogs.controls import Choices
from app.ui.search.preview import Preview
from index.messages import Hit

_SIDE_BY_SIDE_COLUMNS = 126
_PLACE_COLUMNS = 26


class Results(Container):
    DEFAULT_CSS = """
    Results { height: 1fr; }
    Results > Choices, Results > Choices:ansi { height: 38%; text-wrap: nowrap; text-overflow: ellipsis; }
    Results.-wide { layout: horizontal; }
    Results.-wide > Choices, Results.-wide > Choices:ansi { width: 45%; height: 100%; margin-right: 2; }
    """

    def __init__(self, root: Path) -> None:
        self.list, self.preview = Choices(), Preview()
        super().__init__(self.list, self.preview)
        self.hits: Sequence[Hit] = ()
        self._root = root
        self._words: Sequence[str] = ()

    @property
    def current(self) -> Hit | None:
        return None if self.list.highlighted is None else self.hits[self.list.highlighted]

    def show(self, hits: Sequence[Hit], start: int = 0) -> None:
        self.hits = hits
        self.list.set_options(_rows(hits))
        self.list.move(start)
        self.stress(self._words)

    def stress(self, words: Sequence[str]) -> None:
        """Make these stand out in the preview."""
        self._words = words
        self.preview.show(self._root, self.current, words)

    def on_option_list_option_highlighted(self) -> None:
        self.stress(self._words)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= _SIDE_BY_SIDE_COLUMNS, "-wide")


def _rows(hits: Sequence[Hit]) -> list[Content]:
    """The file's name first, as the end of a long row is cut off."""
    paths = [single_line(hit.path).rpartition("/") for hit in hits]
    places = [
        Content.assemble((name, "bold"), f":{hit.start_line}") for hit, (*_, name) in zip(hits, paths, strict=True)
    ]
    column = min(max((place.cell_length for place in places), default=0), _PLACE_COLUMNS)
    return [
        Content.assemble(
            place.pad_right(max(0, column - place.cell_length)),
            f"  {single_line(hit.symbol[:200])}".rstrip(),
            (f"  {folder}", "dim"),
        )
        for hit, place, (folder, *_) in zip(hits, places, paths, strict=True)
    ]
