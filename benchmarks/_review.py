"""`edemap review` in a process of its own, and a client for it, for tests and benchmarks."""

import http.client
import json
import multiprocessing
import re
import sys
import uuid
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from edemap import cohort
from edemap.cohort.state import STATE, Books, Entry, Listed

# Forked from a process that has done the imports, so that a server starts in a moment.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "edemap.cli",
        "edemap.review.server",
        "edemap.review.server.upkeep",
        "anyio._backends._asyncio",
    ]
)


def list_results(output: Path, rows: Mapping[str, dict[str, str]]) -> Path:
    """Make an output folder of saved results, given each one's name and study-list row."""
    listed = {
        f"/scans/{name}.vol": Entry([name], listed=[Listed(place, cells)])
        for place, (name, cells) in enumerate(rows.items())
    }
    (output / STATE).parent.mkdir(exist_ok=True)
    (output / STATE).write_text(Books(listed=listed).model_dump_json())
    cohort.refresh(output)
    return output


def _run(arguments: Sequence[str], output: Connection) -> None:
    from edemap.cli import main

    sys.stdout = open(output.fileno(), "w", closefd=False)  # noqa: SIM115
    main(list(arguments))


class Server:
    def __init__(self, results: Path, *options: object, grader: str = "Ann") -> None:
        arguments = ["review", results, "--grader", grader, "--no-browser", *options]
        self._pipe, theirs = _PROCESSES.Pipe(duplex=False)
        self.process = _PROCESSES.Process(target=_run, args=[list(map(str, arguments)), theirs])
        self.process.start()
        theirs.close()
        self._printed = open(self._pipe.fileno(), closefd=False)  # noqa: SIM115
        self.address = self._printed.readline().strip()
        self.port, self.key = urlsplit(self.address).port, self.address.partition("key=")[2]
        self.identity = re.search(r'data-identity="(\w+)"', self.request("/")[1])[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()

    def stop(self) -> str:
        """End it as a user does, and return what it prints then."""
        self.process.terminate()
        self.process.join()
        return self._printed.read()

    def request(self, path: str, body: bytes | None = None, **headers: str) -> tuple[int, Any]:
        """The status and the answer. The run's cookie is sent unless another is given."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            headers = {"Cookie": f"edemap-{self.port}={self.key}"} | headers
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = "json" in response.headers["Content-Type"]
        return response.status, json.loads(text) if is_json else text

    def queue(self) -> list[dict[str, Any]]:
        table = self.request("/queue")[1]
        return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]

    def edit(self, scan: str, gesture: dict[str, Any], **fields: Any) -> tuple[int, Any]:
        """Send a gesture as the page does. It builds on the newest revision unless one is given."""
        if "revision" not in fields:
            fields["revision"] = self.request(f"/scans/{scan}")[1]["revision"]
        body = {"desk": self.identity, "token": uuid.uuid4().hex, "gesture": gesture} | fields
        return self.request(f"/scans/{scan}/edits", json.dumps(body).encode())
