"""Who may talk to the server: a browser on this machine that was given the run's key."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may end on another than ours.
_LOCAL = re.compile(r"(?:127\.0\.0\.1|localhost)(?::(\d{1,5}))?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """Refuses a request with another site's Host or Origin, or with neither key nor cookie."""

    def __init__(self, app: ASGIApp, key: str, single_use: str) -> None:
        self.app = app
        self.key = key
        self._unused = {single_use}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope)
        host = request.headers.get("host", "")
        local = _LOCAL.fullmatch(host)
        # Browsers share cookies between ports, and two graders may have a server each.
        cookie = f"edemap-{local and local[1]}"
        given = request.query_params.get("key", "")
        has_key = any(_same(given, key) for key in (self.key, *self._unused))
        allowed = (
            local
            and request.headers.get("origin", f"http://{host}") == f"http://{host}"
            and (has_key or _same(request.cookies.get(cookie, ""), self.key))
        )
        self._unused.discard(given)

        async def sealed(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if allowed and has_key:
                    value = f"{cookie}={self.key}; HttpOnly; SameSite=Strict; Path=/"
                    headers.append("Set-Cookie", value)
            await send(message)

        refusal = PlainTextResponse("Open the whole address that edemap review printed.", 403)
        return await (self.app if allowed else refusal)(scope, receive, sealed)


def _same(given: str, key: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), key.encode())
