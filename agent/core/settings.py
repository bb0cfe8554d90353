"""The agent's settings. The UI reads them too, so nothing heavy is imported here."""

from typing import Annotated, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from agent.features.debug.settings import DebugSettings
from agent.features.lsp.settings import LspSettings
from agent.features.mcp.settings import McpSettings
from agent.policy.settings import PolicySettings
from agent.protocol.modes import Mode
from index.settings import IndexSettings
from index.team.settings import TeamSettings


class ExternalAgent(Struct, frozen=True, forbid_unknown_fields=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1, description="A program that speaks ACP on stdio")]
    directory: Annotated[str, Meta(description="Where it works, if not in this project")] = ""


class AgentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    model: Annotated[str, Meta(description="A litellm model name")] = ""
    api_base: Annotated[str, Meta(description="The server of that model's provider, if not the usual one")] = ""
    servers: Annotated[dict[str, str], Meta(description="The server of each other model, as `/model` saves it")] = {}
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
        """With its own server. An `api_base` that the user set also serves its provider's models that have none."""
        if name == self.model:
            return self
        shared = self.remembered_server(self.model) is None or provider_of(name) == "ollama"
        inherited = self.api_base if not self.model or (shared and provider_of(name) == provider_of(self.model)) else ""
        own = self.remembered_server(name)
        return replace(self, model=name, api_base=inherited if own is None else own)

    def remembered_server(self, name: str) -> str | None:
        """Empty for a model that is known to be at its provider's usual address."""
        spellings = name, name.replace("ollama/", "ollama_chat/", 1), name.replace("ollama_chat/", "ollama/", 1)
        return next((self.servers[one] for one in spellings if one in self.servers), None)

    def servers_of(self, name: str) -> list[str]:
        """Those remembered for any model of this one's provider, the latest first."""
        return [at for one, at in reversed(self.servers.items()) if at and provider_of(one) == provider_of(name)]


def provider_of(model: str) -> str:
    return model.partition("/")[0].removesuffix("_chat")
