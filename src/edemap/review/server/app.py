"""The page, and the requests that it makes. No request names a file."""

import secrets
from dataclasses import fields
from operator import attrgetter

from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from edemap.errors import EdemapError, StaleEditError, UsageError
from edemap.review.queue import Queued, sample_outcome
from edemap.review.server import views
from edemap.review.server.desk import Desk
from edemap.review.server.guard import Guard
from edemap.review.tools.gestures import Gesture, Message

MAX_BODY = 256_000
"""Bytes in a request."""

_BROWSER_START_SECONDS = 30
"""The first page gets the queue that was lined up just before, since a long one takes a while."""
_SHOWN = [field.name for field in fields(Queued) if field.name != "folder"]


class _Submission(Message):
    desk: str
    """The identity of the desk at which the edit was made."""
    token: str = Field(min_length=8, max_length=64)
    revision: str = Field(max_length=64)
    seen: list[int] = Field([], max_length=10_000)
    gesture: Gesture


def make_app(desk: Desk, key: str, single_use: str) -> Starlette:
    def page(_: Request) -> Response:
        nonce = secrets.token_urlsafe()
        policy = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; "
            "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
        )
        return HTMLResponse(views.page(desk, nonce), headers={"Content-Security-Policy": policy})

    def queue(_: Request) -> Response:
        rows = list(map(attrgetter(*_SHOWN), desk.line_up(_BROWSER_START_SECONDS)))
        return JSONResponse({"columns": _SHOWN, "rows": rows, "others": desk.others()})

    def sample(_: Request) -> Response:
        return JSONResponse(sample_outcome(desk.line_up()))

    def scan(request: Request) -> Response:
        with desk.opened(request.path_params["id"]) as review:
            return JSONResponse(views.scan(review, desk, first=True))

    def maps(request: Request) -> Response:
        with desk.opened(request.path_params["id"]) as review:
            result, record = review.result, review.record
        return JSONResponse(views.maps(result, record.measurements))

    def frame(request: Request) -> Response:
        with desk.opened(request.path_params["id"]) as review:
            result = review.result
        return JSONResponse(views.frame(result, request.path_params["index"]))

    def visit(request: Request) -> Response:
        return JSONResponse(desk.visit(request.path_params["id"]))

    def save(scan: str, sent: _Submission) -> Response:
        if sent.desk != desk.identity:
            return JSONResponse({"error": "this address now serves another folder or grader"}, 421)
        with desk.opened(scan) as review:
            changed, revision = desk.save(
                review, sent.gesture, sent.seen, sent.revision, sent.token
            )
            return JSONResponse(views.scan(review, desk, changed=changed) | {"next": revision})

    async def edit(request: Request) -> Response:
        sent = _Submission.model_validate_json(await request.body())
        return await run_in_threadpool(save, request.path_params["id"], sent)

    def refuse(_: Request, error: Exception) -> Response:
        """The page drops an edit that gets 409 or 422, and keeps one that gets any other status."""
        match error:
            case ValidationError():
                first = error.errors()[0]
                status, words = 422, f"malformed {'.'.join(map(str, first['loc']))}: {first['msg']}"
            case OSError():
                status, words = 507, error.strerror or "the disk failed"
            case StaleEditError():
                status, words = 409, str(error)
            case _:
                status, words = 422 if isinstance(error, UsageError) else 500, str(error)
        return JSONResponse({"error": desk.without_names(words)}, status)

    return Starlette(
        routes=[
            Route("/", page),
            Route("/queue", queue),
            Route("/sample", sample),
            Route("/scans/{id}", scan),
            Route("/scans/{id}/maps", maps),
            Route("/scans/{id}/frames/{index:int}", frame),
            Route("/scans/{id}/visit", visit, methods=["POST"]),
            Route("/scans/{id}/edits", edit, methods=["POST"], max_body_size=MAX_BODY),
        ],
        middleware=[Middleware(Guard, key, single_use)],
        exception_handlers=dict.fromkeys([EdemapError, ValidationError, OSError], refuse),
    )
