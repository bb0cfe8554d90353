"""Runs the application with uvicorn."""

import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette

from common.errors import WtermError

MAX_CONNECTIONS = 1_000


def serve(app: Starlette, host: str, port: int, certificate: Path | None, key: Path | None) -> None:
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=10,
        log_level="warning",
        server_header=False,
        ws="none",
    )
    try:
        config.load()
    except OSError as error:
        raise WtermError(f"The certificate or its key cannot be used: {error}") from None
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise WtermError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    with listener:
        # Accepted sockets inherit this. Without it, each reply waits 40 ms for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        address = f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Serving the team index at {'https' if certificate else 'http'}://{address}", flush=True)
        uvicorn.Server(config).run([listener])
