"""What the panel's own keys do, and which of them are worth a hint just now."""

from typing import TYPE_CHECKING

from agent.protocol.modes import Mode
from agent.protocol.prompts import Prompt
from app.ui.panel.items import Answer, Note

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel

_COMMAND_KEYS = {
    "ctrl+y": "/copy",
    "ctrl+t": "/take",
    "ctrl+r": "/history",
    "ctrl+s": "/switch",
    "ctrl+v": "/image",
    "f1": "/help",
}
# A running turn would act on `all` even in passing, so only /mode reaches it.
_NEXT_MODE: dict[Mode, Mode] = {"ask": "edits", "edits": "sandboxed", "sandboxed": "ask", "all": "ask"}


def press(panel: "AgentPanel", key: str, character: str | None) -> bool:
    """False for a key that means nothing here."""
    if panel.view.has_focus:
        return _in_transcript(panel, key) or _anywhere(panel, key)
    if not panel.prompt.text and _in_empty_prompt(panel, key):
        return True
    return panel.prompt.press(key, character) or _in_prompt(panel, key) or _anywhere(panel, key)


def _in_transcript(panel: "AgentPanel", key: str) -> bool:
    if key in ("escape", "ctrl+o", "ctrl+c", "tab", "q"):
        panel.view.follow()
        panel.focus_prompt()
    elif key == "question_mark":
        panel.submit("/help")
    else:
        return False
    return True


def _in_empty_prompt(panel: "AgentPanel", key: str) -> bool:
    transcript = panel.session.transcript
    if key == "question_mark":
        panel.submit("/help")
    elif key == "backspace":
        panel.draft.drop_last()
    elif key == "tab" and (suggestion := transcript.suggestion):
        transcript.suggestion = None
        if suggestion.fresh_conversation:
            panel.submit("/new")
        panel.prompt.replace(suggestion.prompt)
    elif key == "enter" and panel.session.needs_model:
        panel.submit("/model")
    else:
        return False
    return True


def _in_prompt(panel: "AgentPanel", key: str) -> bool:
    session, prompt = panel.session, panel.prompt
    if key == "enter" or (key == "tab" and session.busy):
        text = prompt.editor.take()
        prompt.changed()
        panel.attention.typed(sent=True)
        panel.submit(text, steer=key == "enter")
    elif key == "tab":
        prompt.changed(complete=True)
        return bool(prompt.menu) or prompt.press("right", None)
    elif key == "ctrl+c" and prompt.text:
        prompt.replace("")
    elif key in ("escape", "ctrl+c"):
        session.transcript.suggestion = None
        panel.view.follow()
        panel.spawn(session.cancel())
    elif key in ("pageup", "pagedown"):
        panel.view.action_page(-1 if key == "pageup" else 1)
    elif key == "ctrl+o":
        panel.screen.set_focus(panel.view if session.transcript.items else prompt)
    else:
        return False
    return True


def _anywhere(panel: "AgentPanel", key: str) -> bool:
    session = panel.session
    if key in _COMMAND_KEYS:
        panel.submit(_COMMAND_KEYS[key])
    elif key == "shift+tab":
        if not session.foreign:
            panel.spawn(session.configure(mode=_NEXT_MODE[session.state.mode]))
    elif key == "ctrl+x":
        panel.spawn(_end_indicators(panel))
    else:
        return False
    return True


async def _end_indicators(panel: "AgentPanel") -> None:
    """The turn stops first: a command would otherwise wait behind it."""
    session = panel.session
    if commands := [one.stop_command for one in session.indicators.values() if one.stop_command]:
        await session.cancel()
        for command in commands:
            session.queue(Prompt(command))


def hints(panel: "AgentPanel") -> list[tuple[str, str]]:
    """The most useful first."""
    session = panel.session
    take = [("ctrl+t", "take over")] if panel.terminals.running else []
    if not panel.screen.is_active:
        return []  # a dialog has the keys
    if chosen := panel.view.chosen:
        fold = [] if isinstance(chosen, Answer | Note) else [("enter", "fold" if chosen.unfolded else "unfold")]
        code = [("ctrl+y", "code")] if isinstance(chosen, Answer) and "```" in chosen.text else []
        return [("esc", "back"), *fold, *code, ("c", "copy"), ("↑↓", "move"), *take]
    if not panel.has_focus_within:
        return []  # the status line names the key that leads here
    if menu := panel.prompt.menu:
        return [("tab", "complete"), ("↑↓", f"{panel.prompt.menu_index + 1} of {len(menu)}"), ("esc", "close")]
    if session.stuck:
        return [("esc", "restart the agent")]
    if session.busy and panel.prompt.text:
        return [("enter", "steer"), ("tab", "queue"), ("esc", "stop")]
    if session.busy:
        return [("esc", "stop"), *take, ("?", "keys"), ("ctrl+o", "browse")]
    if panel.prompt.text:
        return [("enter", "send"), ("ctrl+j", "new line"), ("@", "file")]
    if panel.draft.labels:
        return [("enter", "send"), ("backspace", "detach"), ("?", "keys")]
    browse = [("ctrl+o", "browse"), ("ctrl+y", "copy")] if session.transcript.items else []
    planning = [("/plan", "ends it")] if session.state.planning else []
    undo = [("/undo", "reverts")] if session.transcript.wrote and not session.foreign else []
    mode = [] if session.foreign else [("shift+tab", "mode")]
    return [("?", "keys"), *take, *planning, *undo, *browse, *mode]
