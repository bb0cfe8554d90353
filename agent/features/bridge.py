"""Serves the features that still take one object for everything. It goes with the last of them."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from agent.changes.files import ProjectFiles
from agent.core.feature import Command, Feature
from agent.core.prompt import markdown, rules
from agent.core.tools import Tool
from agent.features.settings import AgentSettings
from agent.model.entries import Result
from agent.policy.permissions import Permission
from agent.protocol.changes import ChangeSet
from agent.protocol.client import Client
from agent.protocol.terminals import Shell
from common.health import Check

T = TypeVar("T")


class Context(Feature):
    def __init__(
        self,
        agent: Any,
        tools: Sequence[Tool[Any]] = (),
        commands: Sequence[Command] = (),
        checks: Callable[[Path, AgentSettings], Iterable[Check]] = lambda *_: (),
        section: Callable[["Context"], str] = lambda _: "",
    ) -> None:
        self.agent, self.tools, self.commands, self._checks, self._section = agent, tools, commands, checks, section
        self.root: Path = agent.context.root
        self.client: Client = agent.client
        self.files: ProjectFiles = agent.files
        self.label: Callable[[Path | str], str] = self.files.label
        self.resolve: Callable[[str], Path] = self.files.resolve

    def __getattr__(self, name: str) -> Any:
        return getattr(self.agent.context, name)

    @property
    def settings(self) -> AgentSettings:
        return cast(AgentSettings, self.agent.settings)

    @property
    def eldest(self) -> "Context":
        return Context(self.agent.parent).eldest if self.agent.parent else self

    def service(self, kind: Callable[["Context"], T]) -> T:
        if kind not in self.agent.services:
            self.agent.services[kind] = kind(self)
        return cast(T, self.agent.services[kind])

    def checks(self) -> Iterable[Check]:
        return self._checks(self.root, self.settings)

    def prompt_section(self) -> str:
        return self._section(self)

    async def aclose(self) -> None:
        closing = [service.aclose() for service in self.agent.services.values() if hasattr(service, "aclose")]
        self.agent.services.clear()
        await asyncio.gather(*closing)


async def authorize(context: Context, permission: Permission) -> None:
    await context.agent.authorizer.authorize(permission)


async def command_environment(context: Context) -> Shell:
    return cast(Shell, await context.agent.environment.for_commands())


async def propose(context: Context, changes: ChangeSet, always_review: bool = False) -> Result:
    return cast(Result, await context.agent.writer.propose(changes, always_review))


async def run_tool(context: Context, name: str, arguments: str) -> Result:
    return cast(Result, await context.agent.gate.run(name, arguments))


def rule_files(folder: Path) -> list[Path]:
    return rules.rule_files(ProjectFiles(folder), folder)


def read_guide(path: Path) -> str:
    return markdown.read_guide(ProjectFiles(path.parent), path)
