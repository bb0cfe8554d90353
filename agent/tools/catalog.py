"""Every tool there is."""

from functools import cache
from typing import Any

import agent.tools
from agent.discovery import defined_in
from agent.tools.base import Tool


@cache
def all_tools() -> dict[str, Tool[Any]]:
    return {tool.name: tool for tool in defined_in(agent.tools, Tool)}
