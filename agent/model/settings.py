"""The settings that choose a model. The window reads them too, so nothing heavy is imported here."""

from typing import Annotated, Self

from msgspec import Meta, Struct
from msgspec.structs import replace


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    model: Annotated[str, Meta(description="A litellm model name")] = ""
    api_base: Annotated[str, Meta(description="The server of that model's provider, if not the usual one")] = ""
    servers: Annotated[dict[str, str], Meta(description="The server of each other model, as `/model` saves it")] = {}
    reasoning: Annotated[str, Meta(description="Reasoning effort, such as `low` or `high`")] = ""
    context_tokens: Annotated[int, Meta(ge=0, description="The model's context window; 0 looks it up")] = 0
    stall_seconds: Annotated[float, Meta(gt=0, description="Silence after which a response is given up")] = 120.0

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
