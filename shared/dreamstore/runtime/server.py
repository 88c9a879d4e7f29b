"""The local HTTP server: the front door that API Gateway is on AWS."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.core.errors import Misconfigured
from dreamstore.core.wire import MAX_BODY_BYTES


def asgi_app(handle: Callable[[HttpRequest], HttpReply]) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with suppress(ClientDisconnect):
            http = HttpRequest(request.method, scope["path"], dict(request.headers), await _body(request))
            reply = await run_in_threadpool(handle, http)
            await Response(reply.body, reply.status, reply.headers)(scope, receive, send)

    return app


def listen(host: str, port: int) -> socket.socket:
    """Done before the models load, so that a busy port is refused at once."""
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Misconfigured(
                f"port {port} is in use on {host}: stop what uses it, or choose another --port"
            ) from None
        raise Misconfigured(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms for an acknowledgement.
    return listener


def configure(app: ASGIApp, tls_cert: Path | None, tls_key: Path | None) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
        lifespan="off",
        ws="none",
        access_log=False,
        log_config=None,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=30,
    )
    try:
        config.load()
    except OSError as error:
        raise Misconfigured(f"cannot use {tls_cert} with {tls_key} for TLS: {error}") from error
    return uvicorn.Server(config)


async def _body(request: Request) -> bytes:
    """Stops just past the limit, which is enough for dispatch to refuse it."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            break
    return bytes(body)
