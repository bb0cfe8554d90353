"""What a model can take, and how to reach it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from agent.model.credentials import NO_KEY, stored_key
from agent.model.dialects import Adjustment, adjustments_for
from agent.model.settings import ModelSettings
from common.errors import WtermError
from common.litellm_loader import load_litellm

# For a model that nobody knows. If it is less, the first overflow corrects it.
_ASSUMED_CONTEXT = 128_000
# Ollama reserves memory for the whole window, so a model's own maximum is often too much.
_MAX_OLLAMA_CONTEXT = 32_768
_THINK_IN_SILENCE = ("openai", "azure", "gemini", "vertex_ai")
_SELF_HOSTED = ("lm_studio", "llamafile", "hosted_vllm")


@dataclass
class Profile:
    context_size: int
    sees_images: bool
    slow_to_start: bool = False  # it first loads, reads the prompt or thinks, all in silence
    priced_as: str = ""  # its name in litellm's table
    local: bool = False  # so that it is free, unless the table or the server gives a price
    key_advice: str = ""
    adjustments: list[Adjustment] = field(default_factory=list)
    request: dict[str, Any] = field(default_factory=dict)  # litellm's arguments

    @property
    def small(self) -> bool:
        return self.context_size < 24_000


def look_up(settings: ModelSettings) -> Profile:
    """Blocks, on the import of litellm, the keyring and a local server."""
    if not settings.model:
        raise WtermError("No model is set. Pick one in the panel with /model, pass --model, or set WTERM_MODEL.")
    litellm = load_litellm()
    name = settings.model
    if name.startswith("ollama/"):  # only the chat route has real tool calls
        name = name.replace("ollama/", "ollama_chat/", 1)
    try:
        bare_name, provider, found_key, _ = litellm.get_llm_provider(name, api_base=settings.api_base or None)
    except litellm.BadRequestError:
        raise WtermError(f"No provider is known for {name!r}. Name it, as in openai/{name} or ollama/{name}.") from None
    look = _ollama_profile if provider == "ollama_chat" else _listed_profile
    profile = look(provider, bare_name.removeprefix("responses/"), settings)
    profile.request["model"] = name
    if provider in litellm.openai_compatible_providers and not found_key and os.environ.get("OPENAI_API_KEY"):
        profile.request.setdefault("api_key", NO_KEY)  # or litellm would send OpenAI's key there
    return profile


def _listed_profile(provider: str, name: str, settings: ModelSettings) -> Profile:
    from agent.model.names import exported_server  # late, as it loads httpx

    table, exported = load_litellm().model_cost, exported_server(provider)
    known = table.get(f"{provider}/{name}") or table.get(name) or {}
    server = settings.api_base or exported
    servers = settings.servers_of(settings.model)
    if servers and not (server or known) and settings.remembered_server(settings.model) is None:
        raise WtermError(
            f"It is not known whether {settings.model} is hosted or at {servers[0]}, so nothing was sent. "
            "Choose it once with /model, or set api_base."
        )
    key = _key(provider, server, exported)
    effort = settings.reasoning.strip().lower()
    request = {"api_base": settings.api_base, "api_key": key, "reasoning_effort": effort}
    return Profile(
        settings.context_tokens or known.get("max_input_tokens") or _ASSUMED_CONTEXT,
        sees_images=not known or bool(known.get("supports_vision")),
        slow_to_start=provider in _THINK_IN_SILENCE and bool(known.get("supports_reasoning")),
        priced_as=f"{provider}/{name}",
        local=provider in _SELF_HOSTED or (key == NO_KEY and _is_local(server)),
        key_advice=_key_advice(provider),
        adjustments=adjustments_for(provider, name, known, own_server=bool(server)),
        request={field: value for field, value in request.items() if value},
    )


def _is_local(server: str) -> bool:
    """On this machine or a private network, going by the address alone."""
    with suppress(ValueError):
        host = urlsplit(server).hostname or ""
        return host == "localhost" or host.endswith((".local", ".lan", ".internal")) or ip_address(host).is_private
    return False


def _key(provider: str, server: str, exported_server: str) -> str | None:
    """None leaves it to litellm, which reads the provider's variables."""
    if server and (key := stored_key(f"{provider}@{server}")):
        return key
    if key := os.environ.get(f"{provider.upper()}_API_KEY"):
        if exported_server and exported_server.rstrip("/") != server.rstrip("/"):
            return NO_KEY  # that key is the exported server's
        return key.strip() if key != key.strip() else None  # a file saved with CRLF leaves a return in it
    if server:  # a key stored for the provider goes to no other server
        return NO_KEY if provider == "openai" else None
    return stored_key(provider)


def _key_advice(provider: str) -> str:
    variable = f"{provider.upper()}_API_KEY"
    if provider in ("bedrock", "vertex_ai", "sagemaker"):  # these sign in as their clouds' own tools do
        return ""
    if os.environ.get(variable):
        return f"Check {variable}: it is used in place of a key entered with /model."
    return f"Enter one with /model, or set {variable} before wterm starts."


def _ollama_profile(provider: str, name: str, settings: ModelSettings) -> Profile:
    import httpx  # late, or `wterm tool` would wait for it

    from agent.model.providers import ollama_address

    base = settings.api_base.rstrip("/") or ollama_address()
    try:
        shown = httpx.post(f"{base}/api/show", json={"model": name}, timeout=20).json()
    except httpx.TransportError as error:
        raise WtermError(f"Ollama does not answer at {base} ({error}). Start it with `ollama serve`.") from None
    except ValueError:  # a proxy that serves the chat route alone
        shown = {}
    lengths = [value for key, value in shown.get("model_info", {}).items() if key.endswith(".context_length")]
    size = settings.context_tokens or min([*lengths, _MAX_OLLAMA_CONTEXT])
    # Without num_ctx, Ollama silently cuts the prompt at 4,096 tokens.
    request = {"api_base": base, "num_ctx": size}
    can = shown.get("capabilities", ())
    if settings.reasoning and "thinking" in can:  # any other refuses the request
        request["reasoning_effort"] = settings.reasoning.strip().lower()
    return Profile(size, sees_images="vision" in can, slow_to_start=True, local=True, request=request)
