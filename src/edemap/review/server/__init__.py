"""The review page's server. It listens on this machine alone."""

import contextlib
import secrets
import socket
from collections.abc import Callable

import uvicorn

from edemap.errors import UsageError
from edemap.review.server.app import make_app
from edemap.review.server.desk import Desk

HOST = "127.0.0.1"
_PORTS = range(20000, 32000)


def serve(desk: Desk, port: int | None, announce: Callable[[str, str], object]) -> None:
    """Serve until interrupted. `announce` is given the page's address, key included, and one
    whose key works once: that is for a browser's command line, which other users can read.

    With no `port`, a folder and a grader get the same one each time if it is free. A browser keeps
    unsaved edits by address, so it then finds them again.
    """
    key, single_use = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    config = uvicorn.Config(
        make_app(desk, key, single_use),
        log_level="error",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    with _listen(port, _PORTS[int(desk.identity, 16) % len(_PORTS)]) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(KeyboardInterrupt):
            address = f"http://{HOST}:{listener.getsockname()[1]}/?key="
            announce(address + key, address + single_use)
            uvicorn.Server(config).run([listener])


def _listen(asked: int | None, usual: int) -> socket.socket:
    try:
        return socket.create_server((HOST, usual if asked is None else asked))
    except OSError as error:
        if asked is None:
            return socket.create_server((HOST, 0))
        raise UsageError(f"cannot listen on port {asked}: {error.strerror}") from None
