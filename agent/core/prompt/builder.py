"""What the model is told besides the conversation.

The prefix holds only what seldom changes, so that providers' caches hit. The rest is news, appended when it is new.
"""

import datetime
import json
import os
import platform
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from agent.core.context import Context
from agent.core.gate import for_model
from agent.core.prompt import rules, system_prompt
from agent.core.prompt.markdown import read_guide
from agent.core.prompt.skills import find_skills
from agent.core.schemas import schema_of
from agent.core.tool_catalog import all_tools
from agent.features.files.project_files import project_files
from agent.features.mcp.servers import prompt_text as mcp_servers_text
from agent.model.entries import Call, UserEntry
from agent.model.messages import live_entries
from agent.policy.authorize import masker_of
from agent.policy.secrets.shapes import mask_shapes
from agent.protocol.events import Notice
from common.errors import WtermError

MAX_SKILL_LIST = 6_000  # characters

_NAMED_PATH = re.compile(r'"(?:path|program)"\s*:\s*"([^"]+)"|\*\*\* (?:\w+ File|Move to): (.+?)(?:\\r)?\\n')
_SITUATION = "<reminder>\nToday is "


class Prefix(NamedTuple):
    system: str
    tools: list[dict[str, Any]]
    tokens: int  # about


def reminder(text: str, limit: int, mask: Callable[[str], str] = mask_shapes) -> str:
    return f"<reminder>\n{for_model(text, limit, mask)}\n</reminder>"


class Briefing:
    """A service of the context."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._mask = masker_of(context).mask
        self._worked_in: set[Path] = set()
        self._warned: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        """Look at the disk again. Once a turn is often enough."""
        self.library = find_skills(self._context.root)
        self._deeper: set[Path] | None = None
        self._prefixes: dict[bool, Prefix] = {}
        self._context.service(project_files).prepare()

    def prefix(self, lean: bool) -> Prefix:
        if lean not in self._prefixes:
            tools = [tool for tool in all_tools().values() if tool.lean or not lean]
            offered = [schema_of(tool) for tool in tools if not tool.unavailable(self._context)]
            system = "\n\n".join(filter(None, self._sections(lean)))
            self._prefixes[lean] = Prefix(system, offered, len(json.dumps([system, offered])) // 4)
        return self._prefixes[lean]

    def _sections(self, lean: bool) -> Iterable[str]:
        context = self._context
        yield system_prompt.LEAN if lean else system_prompt.FULL
        if context.parent:
            yield system_prompt.CHILD
        system = "macOS" if platform.system() == "Darwin" else platform.system()
        yield for_model(
            f"The project root is {context.root}, on {system}. Paths in tool calls start there.", 5_000, mask_shapes
        )
        if not lean:
            yield self._skill_list()
            yield mcp_servers_text(context)
        if context.settings.agents and not lean:
            yield f"Remote workers for start_agent: {', '.join(context.settings.agents)}."
        yield from (
            for_model(self._rule(path), context.output_limit, self._mask) for path in rules.standing_rules(context.root)
        )

    def _skill_list(self) -> str:
        lines = [f"- {skill.name}: {skill.description}" for skill in self.library.skills.values() if skill.for_model]
        listing = "\n".join(lines)
        if len(listing) > MAX_SKILL_LIST:
            listing = listing[:MAX_SKILL_LIST].rpartition("\n")[0] + "\nread_skill with no arguments lists the rest."
        listing = for_model(listing, 2 * MAX_SKILL_LIST, self._mask)
        return f"Skills. When one fits the task, load it with read_skill first:\n{listing}"

    def news(self) -> list[str]:
        """Reminders that hold now and are not in what the model still reads."""
        context = self._context
        told = [entry.content for entry in live_entries(context.conversation.entries) if isinstance(entry, UserEntry)]
        situation = f"Today is {datetime.date.today()}. Commands run in {context.cwd}."
        situation += f" {system_prompt.PLANNING}" if context.planning else ""
        last = next((text for text in reversed(told) if text.startswith(_SITUATION)), "")
        if system_prompt.PLANNING in last and not context.planning:
            situation += " Plan mode has ended."
        news = [] if situation in last and context.planning == (system_prompt.PLANNING in last) else [situation]
        nested = filter(None, map(self._rule, self._nested_rules()))
        notes = [reminder(text, context.output_limit, self._mask) for text in nested]
        return [*(reminder(text, 5_000, mask_shapes) for text in news), *(note for note in notes if note not in told)]

    def note_work(self, calls: Iterable[Call]) -> None:
        """Rules apply from the moment that a call names a path under them."""
        for call in calls:
            for argument, patched in _NAMED_PATH.findall(call.arguments):
                path = Path(os.path.normpath(self._context.root / (argument or patched)))
                self._worked_in.update(rules.folders_down_to(self._context.root, path))

    def rules_in_force(self) -> list[Path]:
        return rules.standing_rules(self._context.root) + self._nested_rules()

    def _nested_rules(self) -> list[Path]:
        root, cwd = self._context.root, self._context.cwd
        if self._worked_in and self._deeper is None:
            self._deeper = rules.deeper_folders(root, cwd)
        folders = {*rules.folders_down_to(root, cwd), *(self._worked_in & (self._deeper or set()))}
        return [path for folder in sorted(folders) for path in rules.rule_files(folder)]

    def _rule(self, path: Path) -> str:
        try:
            text = read_guide(path).strip()
        except WtermError as error:
            if str(error) not in self._warned:
                self._warned.add(str(error))
                self._context.emit(Notice(f"Rules left out: {error}.", "warning"))
            return ""
        nested = self._context.root in path.parent.parents and path.parent != Path.home() / ".agents"
        scope = ", for work under its folder, where they win over those above" if nested else ""
        return text and f"The user's rules from {self._context.label(path)}{scope}:\n{text}"
