"""One frame of the panel, from how things stand."""

from typing import TYPE_CHECKING

from rich.text import Text

from app.ui.panel import chrome, keys, progress

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel


def paint(panel: "AgentPanel") -> float | None:
    """Returns the seconds until the spinner moves, if it turns."""
    session, view, waiting = panel.session, panel.view, panel.attention.waiting
    panel.desk.show_agent_status(chrome.status_line(session, waiting))
    if not panel.size.area:
        return None
    width = max(panel.size.width - 2, 8)
    panel.header.show(chrome.header(session, width))
    if view.transcript is not session.transcript:
        view.show(session.transcript)
    view.greeting = [] if session.transcript.items else chrome.greeting(session, width)
    view.redraw()
    panel.above_prompt.show([_activity(panel, width), *_progress(panel, width)])
    panel.prompt.invite(chrome.invitation(session))
    panel.below_prompt.show([chrome.options(session, width), chrome.hint_row(keys.hints(panel), width)])
    if waiting or (session.turn_began is None and not session.keeper.starting):
        return None
    return 0.125 if panel.user_is_here else 1.0


def _activity(panel: "AgentPanel", width: int) -> Text:
    come_with = "" if panel.has_focus_within else panel.desk.settings.keys.agent
    left = chrome.activity(panel.session, panel.attention.waiting, come_with)
    room = width - left.cell_len - chrome.RULE_COLUMNS
    right = chrome.spending(panel.session.transcript.usage, room) if panel.view.following else Text("↓ more")
    return chrome.rule(left, right, width)


def _progress(panel: "AgentPanel", width: int) -> list[Text]:
    session, most = panel.session, max(1, panel.size.height // 12)
    elsewhere = panel.pane_root if panel.pane_root != session.root else None
    return [
        *progress.holdups(session, panel.attention.waiting, width),
        *progress.plan_rows(session.transcript.plan, width, most),
        *progress.tree_rows(session.transcript, width, most + 2),
        *progress.offers(session, elsewhere, panel.draft.labels, width),
        *progress.suggestion_rows(None if panel.prompt.text else session.transcript.suggestion, width),
    ]
