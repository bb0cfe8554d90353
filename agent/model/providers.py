"""Where models are to be had, and saving the user's choice. The UI imports this, so litellm is only read as data."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from agent.model.settings import provider_of
from common.errors import WtermError
from common.folders import save_private

# By litellm's name for each.
PROVIDERS = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "gemini": "Google Gemini",
    "openrouter": "OpenRouter",
    "deepseek": "DeepSeek",
    "mistral": "Mistral",
    "xai": "xAI",
    "groq": "Groq",
    "cerebras": "Cerebras",
    "fireworks_ai": "Fireworks",
    "moonshot": "Moonshot",
    "zai": "Z.ai",
}

_NOT_FOR_CODING = re.compile(r"^ft:|audio|realtime|search|robotics|computer-use|-\d{4}-?\d\d-?\d\d$")


class ListedModel(NamedTuple):
    name: str  # as litellm takes it
    detail: str = ""


class _Entry(msgspec.Struct):
    litellm_provider: str = ""
    mode: str = ""
    supports_function_calling: bool = False
    deprecation_date: str = "9999"
    max_input_tokens: float = 0
    input_cost_per_token: float = 0
    output_cost_per_token: float = 0


class _Served(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    data: list[_Served] | None


def key_variable(provider: str) -> str:
    return f"{provider.upper()}_API_KEY"


def _shipped(name: str) -> bytes:
    return Path(str(distribution("litellm").locate_file(f"litellm/{name}_backup.json"))).read_bytes()


def _table() -> Iterator[tuple[str, _Entry]]:
    for name, raw in msgspec.json.decode(
        _shipped("model_prices_and_context_window"), type=dict[str, msgspec.Raw]
    ).items():
        with suppress(msgspec.ValidationError):  # the table begins with a sample, in prose
            yield name, msgspec.json.decode(raw, type=_Entry)


def listed_providers() -> dict[str, str]:
    """The provider of each model in litellm's table, by the table's name for it, and by that with its provider."""
    listed = {name: entry.litellm_provider for name, entry in _table()}
    return listed | {f"{provider}/{name}": provider for name, provider in listed.items() if "/" not in name}


def provider_names() -> set[str]:
    documented = msgspec.json.decode(_shipped("provider_endpoints_support"))["providers"]
    return {*documented, *(entry.litellm_provider for _, entry in _table())}


def known_models(provider: str) -> list[ListedModel]:
    """A provider's current models that call tools, from the table in litellm's package. Higher versions come first."""
    models = {}
    for name, entry in _table():
        usable = entry.mode in ("chat", "responses") and entry.supports_function_calling
        current = entry.deprecation_date > date.today().isoformat() and not _NOT_FOR_CODING.search(name)
        if entry.litellm_provider == provider and usable and current:
            models[f"{provider}/{name.removeprefix(provider + '/')}"] = _detail(entry)
    return [ListedModel(name, models[name]) for name in sorted(sorted(models), key=_version, reverse=True)]


def _version(name: str) -> tuple[int, int]:
    found = re.search(r"(?<!\d)(\d)(?:[.-](\d))?(?![\db])", name)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def _detail(entry: _Entry) -> str:
    prices = f"${entry.input_cost_per_token * 1e6:.3g} in, ${entry.output_cost_per_token * 1e6:.3g} out per M"
    facts = (entry.max_input_tokens and f"{entry.max_input_tokens // 1000:.0f}k", entry.input_cost_per_token and prices)
    return " · ".join(fact for fact in facts if fact)


def server_address(typed: str) -> str:
    """An address as people type it, made whole."""
    address = typed.strip()
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
    except httpx.InvalidURL as error:
        raise WtermError(f"{typed!r} is not a server's address: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise WtermError(f"{typed!r} is not an http or https address.")
    return str(url).rstrip("/").removesuffix("/chat/completions")


def ollama_address() -> str:
    """Where the user's variables put Ollama, or else its default."""
    if base := os.environ.get("OLLAMA_API_BASE"):
        return server_address(base)
    host = os.environ.get("OLLAMA_HOST") or "localhost"
    return server_address(host if re.search(r"://|:\d+/?$", host) else f"{host.rstrip('/')}:11434")


class KeyNeeded(WtermError):
    pass


def served_models(base: str, provider: str, key: str | None = None) -> list[ListedModel]:
    """What an OpenAI-compatible server lists. Ollama is one, under /v1. Blocks for a few seconds at most."""
    url = f"{base}/v1/models" if provider == "ollama_chat" else f"{base}/models"
    try:
        response = httpx.get(url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=5)
        if response.status_code in (401, 403):
            raise KeyNeeded(f"{base} {'refused the key' if key else 'wants a key'}.")
        listing = msgspec.json.decode(response.raise_for_status().content, type=_Listing)
    except httpx.TransportError as error:
        raise WtermError(f"Nothing answers at {base}: {error}") from None
    except (httpx.HTTPError, msgspec.DecodeError):
        return []
    return [ListedModel(f"{provider}/{served.id}") for served in listing.data or ()]


def save_choice(config: Path, model: str, api_base: str, before: str = "") -> None:
    """Set the model in a settings file, forget no server, and leave its comments and all else as they are.

    `before` is the model in use, which is whose `api_base` is if the file names none.
    """
    try:
        config = config.resolve()  # it is often a link into a repository of dotfiles
        document = tomlkit.parse(config.read_text(encoding="utf-8-sig") if config.exists() else "")
        spelt = {key.lower().replace("-", "_"): key for key in document}  # settings are read in any spelling
        model_key, base_key, servers_key = (spelt.get(key, key) for key in ("model", "api_base", "servers"))
        before, old_base = str(document.get(model_key) or before), str(document.get(base_key, ""))
        known = dict(document.get(servers_key, {}))
        learnt = {before: old_base or known.get(before, "")} if before else {}
        learnt[model] = api_base
        # That a model is hosted needs saying only beside a server of the same provider.
        served = {provider_of(name) for name, at in (*known.items(), *learnt.items()) if at}
        document[model_key] = model
        if old_base and (old_base != api_base or (before and provider_of(before) != provider_of(model))):
            del document[base_key]
            if not before:
                document[model_key] = tomlkit.item(model).comment(f"api_base was {old_base}")
        for name, at in learnt.items():
            if provider_of(name) in served and known.get(name) != at:
                document.setdefault(servers_key, tomlkit.table())[name] = at
        save_private(config, tomlkit.dumps(document).encode())
    except (OSError, UnicodeError, TOMLKitError) as error:
        raise WtermError(f"Cannot save the model in {config}: {error}") from None
