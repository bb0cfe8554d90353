"""Finding text and words on a screen, across wrapped rows and through the scrollback."""

from typing import Any

from app.terminal.ghostty.library import ffi, handle, lib, sized
from app.terminal.ghostty.screen import Point, Screen

Span = tuple[Point, Point]  # the first cell and the last


def word_at(screen: Screen, point: Point) -> Span:
    options = sized("GhosttyTerminalSelectWordOptions", ref=screen.reference(point)[0])
    found = sized("GhosttySelection")
    return (point, point) if lib.ghostty_terminal_select_word(screen.core, options, found) else _span(screen, found)


def _span(screen: Screen, selection: Any) -> Span:
    ends = screen.point_of(selection.start), screen.point_of(selection.end)
    return min(ends), max(ends)


class Search:
    """Plain text, whatever the case of its ASCII letters. It starts from the newest match."""

    def __init__(self, screen: Screen, text: str) -> None:
        self._screen = screen
        self._search = handle("search", "GhosttySearch", screen.core)
        needle = ffi.from_buffer("uint8_t[]", text.encode(errors="replace"))
        string = ffi.new("GhosttyString*", (needle, len(needle)))
        lib.ghostty_search_set(self._search, lib.GHOSTTY_SEARCH_OPT_NEEDLE, string)

    def close(self) -> None:
        ffi.release(self._search)

    def step(self, older: bool) -> Span | None:
        """Go to the next match, round the end if need be."""
        lib.ghostty_search_run(self._search)
        option = lib.GHOSTTY_SEARCH_OPT_SELECT_NEXT if older else lib.GHOSTTY_SEARCH_OPT_SELECT_PREV
        lib.ghostty_search_set(self._search, option, ffi.NULL)
        found = sized("GhosttySelection")
        missing = lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_SELECTED_MATCH, found)
        return None if missing else _span(self._screen, found)

    @property
    def position(self) -> tuple[int, int]:
        """Which match is the current one, counting from the newest, and how many there are."""
        index, total = ffi.new("size_t*"), ffi.new("size_t*")
        missing = lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_SELECTED_INDEX, index)
        lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_TOTAL_MATCHES, total)
        return 0 if missing else index[0] + 1, total[0]

    def in_view(self) -> list[Span]:
        lib.ghostty_search_feed(self._search)
        found = ffi.new("GhosttySelectionBuffer*")
        lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_VIEWPORT_MATCHES, found)
        room = ffi.new("GhosttySelection[]", found.len)
        found.ptr, found.cap = room, len(room)
        if lib.ghostty_search_get(self._search, lib.GHOSTTY_SEARCH_DATA_VIEWPORT_MATCHES, found):
            return []
        return [_span(self._screen, match) for match in room[0 : found.len]]
