"""What a model can take, and how to reach it."""

import os
from dataclasses import dataclass, field
from typing import Any

from agent.model.credentials import NO_KEY, stored_key
from agent.settings import AgentSettings
from index.common.errors import WtermError
from index.common.litellm_loader import load_litellm

# For a model that nobody knows. If it is less, the first overflow corrects it.
_ASSUMED_CONTEXT = 128_000
# Ollama reserves memory for the whole window, so a model's own maximum is often too much.
_MOST_OLLAMA_CONTEXT = 32_768
_CLAUDE_HOSTS = {"anthropic", "bedrock", "vertex_ai", "openrouter"}


@dataclass
class Profile:
    context_size: int
    sees_images: bool
    cache_marks: bool = False
    strict_by_default: bool = False  # OpenAI's Responses API would make every optional argument required
    slow_to_start: bool = False  # a local model first loads, and then reads the prompt in silence
    request: dict[str, Any] = field(default_factory=dict)  # litellm's arguments

    @property
    def small(self) -> bool:
        return self.context_size < 24_000


def look_up(settings: AgentSettings) -> Profile:
    """Blocks, on the import of litellm, the keyring and a local server."""
    if not settings.model:
        raise WtermError("No model is set. Pick one in the panel with /model, pass --model, or set WTERM_MODEL.")
    litellm = load_litellm()
    name = settings.model
    if name.startswith("ollama/"):  # only the chat route has real tool calls
        name = name.replace("ollama/", "ollama_chat/", 1)
    try:
        bare_name, provider, *_ = litellm.get_llm_provider(name, api_base=settings.api_base or None)
    except litellm.BadRequestError:
        raise WtermError(f"No provider is known for {name!r}. Name it, as in openai/{name} or ollama/{name}.") from None
    if provider == "ollama_chat":
        profile = _ollama_profile(bare_name, settings)
    else:
        bare_name = bare_name.removeprefix("responses/")
        known = litellm.model_cost.get(f"{provider}/{bare_name}") or litellm.model_cost.get(bare_name) or {}
        size = settings.context_tokens or known.get("max_input_tokens") or _ASSUMED_CONTEXT
        marks = provider == "anthropic" or (provider in _CLAUDE_HOSTS and "claude" in bare_name)
        profile = Profile(size, sees_images=not known or bool(known.get("supports_vision")), cache_marks=marks)
        profile.strict_by_default = provider in ("openai", "azure") and bool(known)
        profile.request = _credentials(provider, settings.api_base)
    profile.request["model"] = name
    if settings.reasoning:
        profile.request["reasoning_effort"] = settings.reasoning
    return profile


def _credentials(provider: str, api_base: str) -> dict[str, Any]:
    request: dict[str, Any] = {"api_base": api_base} if api_base else {}
    prefix = provider.upper()
    server = api_base or os.environ.get(f"{prefix}_API_BASE") or os.environ.get(f"{prefix}_BASE_URL")
    if server and (key := stored_key(f"{provider}@{server}")):
        return request | {"api_key": key}
    if os.environ.get(f"{prefix}_API_KEY"):
        return request
    # A key stored for the provider goes to no other server.
    key = (NO_KEY if provider == "openai" else None) if server else stored_key(provider)
    return request | ({"api_key": key} if key else {})


def _ollama_profile(name: str, settings: AgentSettings) -> Profile:
    import httpx

    base = (settings.api_base or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434").rstrip("/")
    try:
        shown = httpx.post(f"{base}/api/show", json={"model": name}, timeout=20).json()
    except httpx.TransportError as error:
        raise WtermError(f"Ollama does not answer at {base} ({error}). Start it with `ollama serve`.") from None
    except ValueError:  # a proxy that serves the chat route alone
        shown = {}
    lengths = [value for key, value in shown.get("model_info", {}).items() if key.endswith(".context_length")]
    size = settings.context_tokens or min([*lengths, _MOST_OLLAMA_CONTEXT])
    # Without num_ctx, Ollama silently cuts the prompt at 4,096 tokens.
    request = {"api_base": base, "num_ctx": size}
    return Profile(size, sees_images="vision" in shown.get("capabilities", ()), slow_to_start=True, request=request)
