"""The server as an ASGI application. It keeps nothing between requests but what is in the database."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from index.team import protocol
from index.team.protocol import MAX_BYTES, MEDIA_TYPE, Message
from index.team.server.database import Database, Unavailable
from index.team.server.indexes import Index, open_index
from index.team.server.members import Member, admit, compare_keys, is_alone
from index.team.server.refusal import Refusal
from index.team.server.schema import FORMAT
from index.team.server.upkeep import expire

BODY_SECONDS = 120
EXPIRY_EVERY_SECONDS = 3_600

_VERBS: dict[str, tuple[type[Message], Callable[[Index, Any], Message] | None]] = {
    "open": (protocol.Open, None),
    "list": (protocol.ListChildren, Index.list_branches),
    "prove": (protocol.Prove, Index.prove),
    "fetch": (protocol.Fetch, Index.fetch),
    "upload": (protocol.Upload, Index.upload),
    "commit": (protocol.Commit, Index.commit),
    "query": (protocol.VectorQuery, Index.query),
}
_log = logging.getLogger(__name__)


def _decoded(body: bytes, kind: type[Message]) -> Any:
    try:
        return msgspec.msgpack.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(HTTPStatus.BAD_REQUEST, f"malformed request: {error}") from None


def identify(database: Database, member: Member, body: bytes) -> protocol.Identity:
    if not (fingerprint := body and _decoded(body, protocol.Identify).fingerprint):
        return protocol.Identity(member.team, member.name)
    with database.transaction(writes=False) as sql:
        same_key, other_key = compare_keys(sql, member.team, fingerprint)
        return protocol.Identity(member.team, member.name, same_key, other_key, is_alone(sql, member))


def carry_out(database: Database, member: Member, name: str, verb: str, body: bytes) -> Message:
    if verb not in _VERBS or not re.fullmatch(r"[0-9a-f]{64}", name):
        raise Refusal(HTTPStatus.NOT_FOUND, "there is no such route")
    kind, method = _VERBS[verb]
    message = _decoded(body, kind)
    sync = getattr(message, "sync", None)
    with database.transaction(writes=method is None or sync is not None) as sql:
        if method is None:
            return open_index(sql, member, bytes.fromhex(name), message)
        return method(Index(sql, member, bytes.fromhex(name), sync), message)


async def _body(request: Request) -> bytes:
    too_large = Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request has at most {MAX_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "the request never ended") from None
    return bytes(body)


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return JSONResponse({"error": str(error)}, error.status, error.headers)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": "there is no such route in version 1"}, error.status_code, error.headers)
    _log.error("%s", error)
    return JSONResponse({"error": "its database is unavailable"}, HTTPStatus.SERVICE_UNAVAILABLE)


def create_app(database: Database, requests_a_minute: int, keep_days: int) -> Starlette:
    def member_of(request: Request) -> Member:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        with database.transaction() as sql:
            return admit(sql, token if scheme.lower() == "bearer" else "", requests_a_minute)

    def health(request: Request) -> Response:
        with database.transaction(writes=False) as sql:
            sql.run("SELECT version FROM schema_version")
        return JSONResponse({"status": "ok", "versions": [1], "schema": FORMAT.version})

    async def whoami(request: Request) -> Response:
        member = await run_in_threadpool(member_of, request)
        reply = await run_in_threadpool(identify, database, member, await _body(request))
        return Response(msgspec.msgpack.encode(reply), media_type=MEDIA_TYPE)

    async def index(request: Request) -> Response:
        member = await run_in_threadpool(member_of, request)  # before a stranger's body is read
        name, verb = request.path_params["name"], request.path_params["verb"]
        reply = await run_in_threadpool(carry_out, database, member, name, verb, await _body(request))
        return Response(msgspec.msgpack.encode(reply), media_type=MEDIA_TYPE)

    def expire_now() -> None:
        try:
            with database.transaction() as sql:
                expire(sql, int(time.time()), keep_days)
        except Unavailable as error:
            _log.error("Old indexes were not expired: %s", error)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async def keep_expiring() -> None:
            while True:
                await run_in_threadpool(expire_now)
                await asyncio.sleep(EXPIRY_EVERY_SECONDS)

        task = asyncio.create_task(keep_expiring())
        yield
        task.cancel()

    routes = [
        Route("/health", health),
        Route("/v1/health", health),
        Route("/v1/member", whoami, methods=["POST"]),
        Route("/v1/indexes/{name}/{verb}", index, methods=["POST"]),
    ]
    handlers: dict[Any, Any] = dict.fromkeys((Refusal, HTTPException, Unavailable), _failure)
    return Starlette(routes=routes, exception_handlers=handlers, lifespan=lifespan)
