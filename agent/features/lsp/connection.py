"""JSON-RPC with one language server: the handshake, requests, and what it sends unasked."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agent.features.lsp.discovery import ServerCandidate
from agent.features.lsp.text import path_of
from common.errors import WtermError
from common.framing import HeaderFraming
from common.processes import StdioProgram
from common.rpc import Json, JsonRpc, RpcConnection, RpcError

_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "workspaceEdit": {"documentChanges": True},
        "symbol": {},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "hover": {"contentFormat": ["plaintext", "markdown"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "definition": {},
        "references": {},
        "rename": {},
    },
    "experimental": {"serverStatusNotification": True},  # rust-analyzer answers with nothing while it loads
}
_ACKNOWLEDGED = {
    "client/registerCapability",
    "client/unregisterCapability",
    "window/workDoneProgress/create",
    "window/showMessageRequest",
    "workspace/diagnostic/refresh",
}
_TRY_AGAIN = (-32800, -32801, -32802)  # cancelled, content modified, cancelled by the server


class PublishedDiagnostics(NamedTuple):
    version: int | None
    items: list[Json]


class LspConnection(RpcConnection):
    def __init__(self, candidate: ServerCandidate, program: StdioProgram) -> None:
        super().__init__(candidate.kind.name, program, HeaderFraming(), JsonRpc())
        self.candidate, self.kind, self.folder = candidate, candidate.kind, candidate.folder
        self.capabilities: Json = {}
        self.pulls = False  # whether diagnostics can be asked for
        self.names_versions = False  # whether the diagnostics that it pushes say which text they are of
        self.published: dict[Path, PublishedDiagnostics] = {}
        self.busy_with: set[object] = set()
        self._ready = False
        self._handshake = asyncio.create_task(self._initialize())

    async def until_ready(self) -> None:
        while not self._ready:
            await self.next_change()

    async def request(self, method: str, params: object = None) -> Any:
        while True:
            try:
                return await super().request(method, params)
            except RpcError as error:
                if error.code not in _TRY_AGAIN:
                    raise RpcError(f"{self.name}: {error}", error.code) from None
            await asyncio.sleep(0.05)

    async def on_request(self, method: str, params: Any) -> Any:
        if method == "workspace/configuration":
            return [self._section(item.get("section") or "") for item in params["items"]]
        if method == "workspace/workspaceFolders":
            return self._folders()
        if any(asked["method"] == "textDocument/diagnostic" for asked in (params or {}).get("registrations", ())):
            self.pulls = True
            self.wake()
        # The rest are refused, `workspace/applyEdit` among them: only a reviewed change set writes.
        return None if method in _ACKNOWLEDGED else await super().on_request(method, params)

    def on_notification(self, method: str, params: Any) -> None:
        if method == "textDocument/publishDiagnostics":
            version = params.get("version")
            self.published[path_of(params["uri"])] = PublishedDiagnostics(version, list(params["diagnostics"]))
            self.names_versions |= version is not None
            self.wake()
        elif method == "$/progress" and params["value"]["kind"] != "report":
            self._note_work(params["token"], params["value"]["kind"] == "begin")
        elif method == "experimental/serverStatus":
            self._note_work(method, not params["quiescent"])

    async def aclose(self) -> None:
        """Let it remove its temporary files, if it is quick about it."""
        try:
            with suppress(WtermError, TimeoutError):
                async with asyncio.timeout(1 if self._ready else 0):
                    await self.request("shutdown")
                    self.notify("exit")
                    await self.wait_closed()
        finally:
            await self.disconnect()
            await self._handshake

    def _note_work(self, token: object, begun: bool) -> None:
        self.busy_with = self.busy_with | {token} if begun else self.busy_with - {token}
        self.wake()

    def _folders(self) -> list[Json]:
        return [{"uri": self.folder.as_uri(), "name": self.folder.name}]

    def _section(self, name: str) -> Any:
        found: Any = self.kind.settings
        for key in filter(None, name.split(".")):
            found = found.get(key) if isinstance(found, dict) else None
        return found

    async def _initialize(self) -> None:
        params = {
            "processId": None,  # in a sandbox it could not see us, and would take us for gone
            "clientInfo": {"name": "wterm"},
            "rootUri": self.folder.as_uri(),
            "workspaceFolders": self._folders(),
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.kind.options,
        }
        try:
            self.capabilities = dict((await self.request("initialize", params))["capabilities"])
        except (WtermError, KeyError, TypeError, ValueError) as error:
            await self.disconnect(f"{self.name} refused to start: {error}")
            return
        self.pulls = self.pulls or self.capabilities.get("diagnosticProvider") not in (None, False)
        self.notify("initialized", {})
        if self.kind.settings:
            self.notify("workspace/didChangeConfiguration", {"settings": self.kind.settings})
        self._ready = True
        self.wake()
