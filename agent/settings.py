"""The agent's settings. The UI reads them too, so nothing heavy is imported here."""

from typing import Annotated, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from agent.debug.settings import DebugSettings
from agent.lsp.settings import LspSettings
from agent.mcp.settings import McpSettings
from agent.policy.settings import Mode, PolicySettings
from index.settings import IndexSettings
from index.team.settings import TeamSettings


class ExternalAgent(Struct, frozen=True, forbid_unknown_fields=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1, description="A program that speaks ACP on stdio")]
    directory: Annotated[str, Meta(description="Where it works, if not in this project")] = ""


class AgentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    model: Annotated[str, Meta(description="A litellm model name")] = ""
    api_base: Annotated[str, Meta(description="The server of that model's provider, if not the usual one")] = ""
    approve: Annotated[Mode, Meta(description="What runs without asking")] = "ask"
    reasoning: Annotated[str, Meta(description="Reasoning effort, such as `low` or `high`")] = ""
    context_tokens: Annotated[int, Meta(ge=0, description="The model's context window; 0 looks it up")] = 0
    max_steps: Annotated[int, Meta(ge=1, description="Model requests in one turn")] = 200
    max_cost: Annotated[float, Meta(ge=0, description="US dollars in one turn; 0 is no limit")] = 10.0
    stall_seconds: Annotated[float, Meta(gt=0, description="Silence after which a response is given up")] = 120.0
    agents: Annotated[dict[str, ExternalAgent], Meta(description="Other ACP agents, by name")] = {}
    policy: PolicySettings = PolicySettings()
    lsp: LspSettings = LspSettings()
    debug: DebugSettings = DebugSettings()
    mcp: McpSettings = McpSettings()
    index: IndexSettings = IndexSettings()
    team: TeamSettings = TeamSettings()

    def with_model(self, name: str) -> Self:
        """`api_base` belongs to the provider of `model`, so a model of another provider does not inherit it."""
        same_provider = not self.model or _provider(name) == _provider(self.model)
        return replace(self, model=name, api_base=self.api_base if same_provider else "")


def _provider(model: str) -> str:
    return model.partition("/")[0].removesuffix("_chat")
