"""The panes of the tab in front, with the lines and titles between them."""

from collections.abc import Callable

from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from app.terminal import layout
from app.terminal.layout import Box, Split
from app.terminal.workspace import Pane, Tab, Workspace
from app.ui.terminal.view import Surface, TerminalView
from app.ui.window.labels import label


class PaneArea(Widget):
    ALLOW_SELECT = False

    def __init__(self, workspace: Workspace, surface: Surface) -> None:
        self.views = {pane: TerminalView(surface, pane.program) for pane in workspace.panes}
        super().__init__(*self.views.values())
        self._surface, self._workspace = surface, workspace
        self._titles: list[tuple[Box, str, bool]] = []
        self._drawn: tuple[object, list[Strip]] = (None, [])
        self._dragged: tuple[Split[Pane], Box] | None = None

    @property
    def active_view(self) -> TerminalView:
        return self.views[self._workspace.pane]

    def arrange_panes(self, area_of: Callable[[Tab], Box]) -> None:
        self._workspace.area, panes = area_of(self._workspace.tab), self._workspace.panes
        for pane in [pane for pane in self.views if pane not in panes]:
            self.views[pane].show(False)
            self.views.pop(pane).remove()
        for tab in self._workspace.tabs:
            boxes = layout.boxes(tab.shown, area_of(tab))
            for pane in tab.panes:
                if pane not in self.views:
                    self.views[pane] = TerminalView(self._surface, pane.program)
                    self.mount(self.views[pane])
                view = self.views[pane]
                view.show(tab is self._workspace.tab and pane in boxes)
                if pane in boxes:
                    x, y, width, height = boxes[pane]
                    title_rows = int(_has_title(pane, len(tab.panes)))
                    size = max(width, 2), max(height - title_rows, 1)
                    view.styles.offset = x, y + title_rows
                    view.styles.width, view.styles.height = size
                    view.resize(*size)

    def update_titles(self, has_keyboard: bool) -> None:
        tab = self._workspace.tab
        note = " (zoomed)" if tab.zoomed else ""
        titles = [
            (box, pane.title + note, pane is tab.active and has_keyboard)
            for pane, box in layout.boxes(tab.shown, self._workspace.area).items()
            if _has_title(pane, len(tab.panes))
        ]
        if titles != self._titles:
            self._titles = titles
            self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual would lay these mostly hidden rows out again whenever anything in the window moves."""
        if (state := (self._titles, self.size, self.app.theme)) != self._drawn[0]:
            self._drawn = state, super().render_lines(self.size.region)
        return [strip.crop(crop.x, crop.right) for strip in self._drawn[1][crop.y : crop.bottom]]

    def render(self) -> Content:
        if not self._titles:
            return Content()
        pieces: list[list[tuple[int, Content]]] = [[] for _ in range(self._workspace.area.height + 1)]
        for box, title, active in self._titles:
            line = "$primary" if active else "$line"
            text = label(title, box.width - 4).stylize("bold" if active else "dim")
            rest = "─" * max(box.width - text.cell_length - 3, 0)
            pieces[box.y].append((box.x, Content.assemble(("─ ", line), text, (f" {rest}", line))))
        tops = {(box.x, box.y) for box, *_ in self._titles}
        ends = {(box.x + box.width, box.y) for box, *_ in self._titles}
        for split, box in self._splits():
            if split.side_by_side:
                x = split.edge(box)
                for y in range(box.y, box.y + box.height):
                    joint = "│├┤┼"[((x + 1, y) in tops) + 2 * ((x, y) in ends)] if y > box.y else "┬"
                    pieces[y].append((x, Content.styled(joint, "$line")))
        rows = []
        for found in pieces[:-1]:
            row = Content()
            for x, piece in sorted(found, key=lambda pair: pair[0]):
                row = row.truncate(x, pad=True) + piece
            rows.append(row.truncate(self._workspace.area.width))
        return Content("\n").join(rows)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        for split, box in self._splits():
            inside = box.x <= event.x < box.x + box.width and box.y <= event.y < box.y + box.height
            if inside and split.edge(box) == (event.x if split.side_by_side else event.y):
                self._dragged = split, box
                self.capture_mouse()
                return

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragged:
            split, box = self._dragged
            x, y = event.screen_offset - self.region.offset
            split.move_edge(box, x if split.side_by_side else y)
            self._workspace.on_change()

    def on_mouse_up(self) -> None:
        self._dragged = None
        self.release_mouse()

    def _splits(self) -> list[tuple[Split[Pane], Box]]:
        nodes = layout.walk(self._workspace.tab.shown, self._workspace.area)
        return [(node, box) for node, box in nodes if isinstance(node, Split)]


def _has_title(pane: Pane, panes_in_tab: int) -> bool:
    return panes_in_tab > 1 or bool(pane.name)
