"""The steps of choosing a model: where from, a key or an address if one is needed, and which."""

import asyncio
import os
from collections.abc import Mapping, Sequence

from textual.app import App

from agent.model import providers
from agent.model.credentials import NO_KEY, providers_with_keys, store_key, stored_key
from agent.model.names import ModelChoice, locate
from agent.model.providers import PROVIDERS, KeyNeeded, Model, key_variable
from agent.model.settings import ModelSettings
from app.ui.common.format import from_home
from app.ui.dialogs.confirm import AskLine
from app.ui.dialogs.pick import Choice, Pick
from common.errors import WtermError

_OLLAMA, _SERVER, _NEW_KEY, _BY_NAME = "ollama_chat", "server", "key", "name"


class _ModelList(Pick[str]):
    """No table is complete, so what is typed can be taken as a name."""

    def __init__(self, heading: str, provider: str, models: Sequence[Model]) -> None:
        self._prefix = f"{provider}/"
        super().__init__(heading, [Choice(name, name.removeprefix(self._prefix), detail) for name, detail in models])
        self.field.placeholder = "Type to search, or to name a model that is not listed"

    async def find(self, query: str) -> Sequence[Choice[str]]:
        name = query.strip().removeprefix(self._prefix)
        found = sorted(await super().find(name), key=lambda one: one.label != name)
        unlisted = name and " " not in name and not any(one.label == name for one in found)
        return [*found, Choice(self._prefix + name, name, "as typed")] if unlisted else found


async def pick_model(app: App[None], environment: Mapping[str, str], settings: ModelSettings) -> ModelChoice | None:
    """Nothing is asked of any server until the user has chosen it."""
    api_base = settings.with_model("openai/").api_base or next(iter(settings.servers_of("openai/")), "")
    stored = await asyncio.to_thread(providers_with_keys)
    sources = {name: "key saved" for name in PROVIDERS if name in stored}
    sources |= {name: f"${key_variable(name)}" for name in PROVIDERS if environment.get(key_variable(name))}
    choices = [
        *(Choice(name, PROVIDERS[name], source) for name, source in sources.items()),
        Choice(_NEW_KEY, "Enter an API key", "Anthropic, OpenAI, Gemini, OpenRouter and others"),
        Choice(_OLLAMA, "Ollama", providers.ollama_address()),
        Choice(_SERVER, "OpenAI-compatible server", api_base or "LM Studio, llama.cpp, vLLM, a proxy"),
        Choice(_BY_NAME, "Any litellm model", "Bedrock, Vertex, Azure: by name"),
    ]
    source = await Pick("Where is the model?", choices).ask(app)
    if source == _NEW_KEY:
        source = await _enter_provider_key(app)
    if source == _OLLAMA:
        return await _from_ollama(app)
    if source == _SERVER:
        return await _from_server(app, api_base or os.environ.get("OPENAI_API_BASE", ""))
    if source == _BY_NAME:
        name = await AskLine("Model", "Its name in litellm, as PROVIDER/MODEL:").ask(app)
        return await asyncio.to_thread(locate, settings, name) if name else None
    if source:
        models = await asyncio.to_thread(providers.known_models, source)
        name = await _ModelList(f"{PROVIDERS[source]} models", source, models).ask(app)
    return ModelChoice(name) if source and name else None


async def _enter_provider_key(app: App[None]) -> str | None:
    provider = await Pick("Whose key?", [Choice(name, label) for name, label in PROVIDERS.items()]).ask(app)
    return provider if provider and await _enter_key(app, PROVIDERS[provider], provider) else None


async def _enter_key(app: App[None], label: str, account: str) -> str | None:
    text = "Paste it. It is kept in the system keyring, or else in a file that only you can read."
    key = await AskLine(f"Key for {label}", text, secret=True).ask(app)
    if key and not (key.isascii() and key.isprintable() and " " not in key):
        raise WtermError("That is not a key: it holds spaces or characters outside ASCII. Nothing was saved.")
    if key:
        place = await asyncio.to_thread(store_key, account, key)
        app.notify(f"The key is kept in {from_home(place)}.", markup=False)
    return key


async def _from_ollama(app: App[None]) -> ModelChoice | None:
    base = providers.ollama_address()
    try:
        models = await asyncio.to_thread(providers.served_models, base, _OLLAMA)
    except WtermError as error:
        raise WtermError(f"{error}. Start Ollama with `ollama serve`, or set OLLAMA_HOST.") from None
    if not models:
        raise WtermError(f"Ollama at {base} lists no models. Get one that calls tools, with `ollama pull`.")
    name = await _ModelList("Ollama models", _OLLAMA, models).ask(app)
    return ModelChoice(name, base) if name else None


async def _from_server(app: App[None], last_address: str) -> ModelChoice | None:
    typed = await AskLine("Server", "Its address, such as http://localhost:1234/v1", last_address).ask(app)
    if not typed:
        return None
    base = providers.server_address(typed)
    if base.count("/") == 2:
        base += "/v1"
    account = f"openai@{base}"
    key = await asyncio.to_thread(stored_key, account)
    try:
        models = await asyncio.to_thread(providers.served_models, base, "openai", key)
    except KeyNeeded:
        if not (key := await _enter_key(app, base, account)):
            return None
        models = await asyncio.to_thread(providers.served_models, base, "openai", key)
    name = await _ModelList(f"Models at {base}", "openai", models).ask(app)
    if name and not key:  # or an exported OPENAI_API_KEY would be sent to this server
        await asyncio.to_thread(store_key, account, NO_KEY)
    return ModelChoice(name, base) if name else None
