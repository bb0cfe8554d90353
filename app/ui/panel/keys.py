"""What the panel's own keys do, and which of them are worth a hint just now."""

from agent.protocol.modes import Mode
from agent.protocol.prompts import Prompt
from app.ui.conversation.controller import ConversationController
from app.ui.conversation.items import Answer, Note
from app.ui.conversation.markdown import PLACE
from app.ui.panel.prompt import PromptBox
from app.ui.panel.transcript_view import TranscriptView

_COMMAND_KEYS = {
    "ctrl+y": "/copy",
    "ctrl+t": "/take",
    "ctrl+r": "/history",
    "ctrl+s": "/switch",
    "ctrl+v": "/image",
    "alt+e": "/edit",
    "alt+r": "/effort",
    "f1": "/help",
}
_TRANSCRIPT_KEYS = {"question_mark": "/help", "o": "/open", "p": "/place"}
# A running turn would act on `all` even in passing, so only /mode reaches it.
_NEXT_MODE: dict[Mode, Mode] = {
    "ask": "draft",
    "draft": "edits",
    "edits": "sandboxed",
    "sandboxed": "ask",
    "all": "ask",
}


HELP = {
    "The prompt": (
        ("enter", "Send. During a turn, steer it"),
        ("tab", "Complete, or take a suggestion. During a turn, queue"),
        ("ctrl+j", "A new line; also shift+enter, or \\ and enter"),
        ("@", "Mention a file, or a document as @doc:NAME"),
        ("!", "At the start: run it in your shell, and attach the output"),
        ("alt+e", "Write it in your editor"),
        ("↑ ↓ ctrl+r", "Earlier prompts, and a search of them"),
        ("→", "Take the rest of an earlier prompt"),
        ("ctrl+v", "Attach the clipboard's image"),
        ("backspace", "In an empty prompt, drop the last attachment"),
        ("ctrl+c", "Clear the prompt, or stop the turn"),
    ),
    "The agent": (
        ("esc", "Stop the turn"),
        ("shift+tab", "Next approval mode. Only /mode reaches “all”"),
        ("alt+r", "Reasoning effort"),
        ("ctrl+t", "Take the keyboard of a running command, in a pane"),
        ("ctrl+x", "End computer use, debugging or forwarding"),
        ("ctrl+s", "Switch to the active pane's project"),
    ),
    "The transcript": (
        ("pageup", "Scroll; also pagedown, and the wheel"),
        ("ctrl+o", "Go through it: enter unfolds, c copies"),
        ("then o, p", "Open a path:line; put code on the shell's line"),
        ("ctrl+y", "Copy a code block"),
        ("click, drag", "Unfold; copy what is covered"),
    ),
}


class PanelKeys:
    def __init__(self, controller: ConversationController, view: TranscriptView, prompt: PromptBox) -> None:
        self._controller, self._session, self._view, self._prompt = controller, controller.session, view, prompt

    def press(self, key: str, character: str | None) -> bool:
        """False for a key that means nothing here."""
        self._session.transcript.selected = self._view.chosen
        if self._view.has_focus:
            return self._in_transcript(key) or self._anywhere(key)
        if not self._prompt.text and self._in_empty_prompt(key):
            return True
        return self._prompt.press(key, character) or self._in_prompt(key) or self._anywhere(key)

    def _in_transcript(self, key: str) -> bool:
        if key in ("escape", "ctrl+o", "ctrl+c", "tab", "q"):
            self._view.follow()
            self._prompt.screen.set_focus(self._prompt)
        elif key in _TRANSCRIPT_KEYS:
            self._controller.submit(_TRANSCRIPT_KEYS[key])
        else:
            return False
        return True

    def _in_empty_prompt(self, key: str) -> bool:
        transcript = self._session.transcript
        if key == "question_mark":
            self._controller.submit("/help")
        elif key == "backspace":
            self._controller.attachments.drop_last()
        elif key == "tab" and (suggestion := transcript.suggestion):
            transcript.suggestion = None
            if suggestion.fresh_conversation:
                self._controller.submit("/new")
            self._prompt.replace(suggestion.prompt)
        elif key == "enter" and self._session.needs_model:
            self._controller.submit("/model")
        elif key == "enter" and self._session.has_plan and not self._controller.attachments.labels:
            self._controller.submit("/go")
        else:
            return False
        return True

    def _in_prompt(self, key: str) -> bool:
        session, prompt = self._session, self._prompt
        if key == "enter" or (key == "tab" and session.busy):
            text = prompt.editor.take()
            prompt.changed()
            self._controller.requests.typed(sent=True)
            self._controller.submit(text, steer=key == "enter")
        elif key == "tab":
            prompt.changed(complete=True)
            return bool(prompt.menu) or prompt.press("right", None)
        elif key == "ctrl+c" and prompt.text:
            prompt.replace("")
        elif key in ("escape", "ctrl+c"):
            session.transcript.suggestion = None
            self._view.follow()
            self._controller.spawn(session.cancel())
        elif key in ("pageup", "pagedown"):
            self._view.action_page(-1 if key == "pageup" else 1)
        elif key == "ctrl+o":
            self._prompt.screen.set_focus(self._view if session.transcript.items else prompt)
        else:
            return False
        return True

    def _anywhere(self, key: str) -> bool:
        session = self._session
        if key in _COMMAND_KEYS:
            self._controller.submit(_COMMAND_KEYS[key])
        elif key == "shift+tab":
            if not session.foreign:
                mode = _NEXT_MODE[session.state.mode]
                self._controller.spawn(
                    session.configure(mode=_NEXT_MODE[mode] if mode == "draft" and session.why_no_drafts else mode)
                )
        elif key == "ctrl+x":
            self._controller.spawn(self._end_indicators())
        else:
            return False
        return True

    async def _end_indicators(self) -> None:
        """The turn stops first: a command would otherwise wait behind it."""
        session = self._session
        if commands := [one.stop_command for one in session.indicators.values() if one.stop_command]:
            await session.cancel()
            for command in commands:
                session.queue(Prompt(command))

    def hints(self) -> list[tuple[str, str]]:
        """The most useful first."""
        session = self._session
        take = [("ctrl+t", "take over")] if session.terminals.running else []
        if not self._prompt.screen.is_active:
            return []  # a dialog has the keys
        if chosen := self._view.chosen:
            fold = [] if isinstance(chosen, Answer | Note) else [("enter", "fold" if chosen.unfolded else "unfold")]
            text = chosen.text[-20_000:] if isinstance(chosen, Answer) else ""
            code = [("o", "open")] * bool(PLACE.search(text)) + [("ctrl+y", "code"), ("p", "to shell")] * (
                "```" in text
            )
            return [("esc", "back"), *fold, *code, ("c", "copy"), ("↑↓", "move"), *take]
        if not (self._prompt.has_focus or self._view.has_focus):
            return []  # the status line names the key that leads here
        if menu := self._prompt.menu:
            return [("tab", "complete"), ("↑↓", f"{self._prompt.menu_index + 1} of {len(menu)}"), ("esc", "close")]
        if session.stuck:
            return [("esc", "restart the agent")]
        if self._prompt.text.startswith("!"):
            return [("enter", "run in your shell")]
        if session.busy and self._prompt.text:
            return [("enter", "steer"), ("tab", "queue"), ("esc", "stop")]
        if session.busy:
            return [("esc", "stop"), *take, ("?", "keys"), ("ctrl+o", "browse")]
        if self._prompt.text:
            return [("enter", "send"), ("ctrl+j", "new line"), ("@", "file")]
        if self._controller.attachments.labels:
            return [("enter", "send"), ("backspace", "remove"), ("?", "keys")]
        browse = [("ctrl+o", "browse"), ("ctrl+y", "copy")] if session.transcript.items else []
        planning = [("/plan", "ends it")] if session.state.planning else []
        undo = [("/undo", "reverts")] if session.transcript.wrote and not session.foreign else []
        undo = [("/draft", "review")] if session.state.draft else undo * (session.state.mode != "draft")
        mode = [] if session.foreign else [("shift+tab", "mode")]
        return [("?", "keys"), *take, *planning, *undo, *browse, *mode]
