"""`edemap review` as a page meets it: the queue, its guards, kills, and two readings."""

import csv
import http.client
import json
import random
import threading

import made_up
import numpy as np
import psutil
import pytest
from cohort_files import snapshot
from starlette.applications import Starlette

from edemap import Edit, Review
from edemap.cli import main
from edemap.review.agreement import agreement
from edemap.review.queue import line_up, sample_outcome
from edemap.review.server.guard import Guard
from edemap.storage.folder import open_result

ACCEPT = {"tool": "accept"}
REMOVE = {"tool": "relabel", "bscan": 8, "at": [128, 90], "kind": None}
DOT = {"tool": "brush", "bscan": 8, "points": [[20, 100]], "radius": 1, "kind": "SRD"}


def test_the_queue_is_worst_first_with_reasons_and_a_steady_sample(results):
    queue = line_up(results)
    assert [scan.folder for scan in queue] == ["wet", "weak", "dry", "clean", "blank"]
    assert queue[1].reason == "Weak signal · 0.009 mm² likely wrong"
    mixed = line_up(results, sample=1)
    (drawn,) = (scan for scan in mixed if scan.sampled)
    assert (mixed[0].folder, drawn.flagged, drawn in mixed[:3]) == ("wet", False, True)
    assert drawn.reason.startswith("Random sample")
    Review(results / drawn.folder).apply(Edit(center=(0, 100), verdict="accept"), by="Ann")
    assert "1 of the 1 reviewed unflagged scans needed a change" in sample_outcome(line_up(results))


def test_only_this_machine_with_the_key_is_answered(serve):
    server = serve()
    listening = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    scan = f"/scans/{server.queue()[0]['id']}"
    for path in "/", "/queue", scan, f"{scan}/frames/0", "/?key=", "/?key=wrong":
        assert server.request(path, Cookie="")[0] == 403
    assert server.request(f"{scan}/edits", b"{}", Cookie=f"edemap-{server.port}=wrong")[0] == 403
    assert server.request(f"/?key={server.key}", Cookie="")[0] == 200
    assert server.request(f"/?key={server.key}", Host="localhost:8123")[0] == 200
    for header in {"Host": "other.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}:
        assert server.request(f"/queue?key={server.key}", **header)[0] == 403
    for path in "/summary.csv", "/wet/result.json", "/scans/..", "/scans/wet", f"{scan}/frames/25":
        assert server.request(path)[0] in (404, 422)


def test_the_key_on_the_browsers_command_line_works_once():
    guard, statuses = Guard(Starlette(), "key", "once"), []

    async def send(message):
        statuses.append(message.get("status"))

    scope = {"type": "http", "method": "GET", "path": "/", "query_string": b"key=once"}
    for _ in range(2):
        with pytest.raises(StopIteration):
            guard(scope | {"headers": [(b"host", b"127.0.0.1:1")]}, None, send).send(None)
    assert statuses[::2] == [404, 403]


def test_a_malformed_or_oversized_edit_changes_nothing(serve, results):
    server = serve()
    scan, before = server.queue()[0]["id"], snapshot(results / "wet")
    for gesture in [
        {"tool": "shred"},
        DOT | {"bscan": 25},
        DOT | {"bscan": -1},
        DOT | {"kind": "PED"},
        DOT | {"radius": 1e6},
        DOT | {"points": []},
        DOT | {"points": [[20, float("nan")]]},
        DOT | {"points": [[1e9, 100]]},
        DOT | {"points": [[20, 100]] * 5001},
        DOT | {"points": [[20, 10]]},
        {"tool": "line", "bscan": 8, "name": "EZ", "points": [[20, 100]]},
        {"tool": "ungradable", "bscan": -1, "marked": True},
        {"tool": "reject", "note": " "},
        {"tool": "accept", "note": "x" * 2001},
        {"tool": "restore", "step": 7},
        {"tool": "undo"},
    ]:
        status, answer = server.edit(scan, gesture)
        assert status == 422, gesture
        assert str(results) not in answer["error"]
    assert server.edit(scan, DOT, seen=[99])[0] == 422
    assert server.edit(scan, DOT, desk="another")[0] == 421
    assert server.request(f"/scans/{scan}/edits", b"\xff[")[0] == 422
    assert server.request(f"/scans/{scan}/edits", b"{", **{"Content-Length": "9" * 10})[0] == 413
    assert snapshot(results / "wet") == before


def test_twenty_kills_lose_no_acknowledged_edit(serve, results):
    """As the page does, an edit that got no answer is sent again under the same token."""
    chance, acknowledged = random.Random(0), 0
    revision = Review(results / "wet").revision

    def spot(number):
        return number % made_up.COUNT, 120, 4 + 3 * (number // made_up.COUNT)

    for _ in range(20):
        server = serve()
        scan = server.queue()[0]["id"]
        kill = threading.Timer(chance.uniform(0, 0.06), server.process.kill)
        with pytest.raises((OSError, http.client.HTTPException)):
            while True:
                bscan, row, column = spot(acknowledged)
                dot = DOT | {"bscan": bscan, "points": [[column, row]]}
                status, answer = server.edit(
                    scan, dot, revision=revision, token=f"{acknowledged:08}"
                )
                assert status == 200
                revision, acknowledged = answer["next"], acknowledged + 1
                if not kill.ident:
                    kill.start()
        server.kill()
        labels = open_result(results / "wet")[2].labels
        assert {labels[spot(number)] for number in range(acknowledged)} == {3}
        assert len(Review(results / "wet").steps) - acknowledged in (0, 1)


def test_a_blind_reading_sees_no_other_work_and_gives_agreement(serve, results, tmp_path):
    first = serve()
    for scan in first.queue():
        if scan["title"] == "wet.vol":
            wet = scan["id"]
            first.edit(wet, REMOVE)
        first.edit(scan["id"], ACCEPT)
    second = serve("--blind", grader="Bo")
    told = [second.request(path) for path in ("/", "/queue", f"/scans/{wet}", f"/scans/{wet}/maps")]
    told.append(second.request(f"/scans/{wet}/visit", b"{}"))
    del told[2][1]["frames"]
    words = json.dumps(told[1:3] + told[4:]) + told[0][1].partition("<script")[0]
    assert [word for word in ("Ann", "Roe", "Week", "Sham", "wet") if word in words] == []
    assert {scan["state"] for scan in second.queue()} == {"unreviewed"}
    assert ["CME", "90 nl"] in [tile[:2] for tile in told[2][1]["numbers"]]
    for scan in second.queue():
        second.edit(scan["id"], ACCEPT)
    assert [step.by for step in Review(results / "wet").steps] == ["Ann", "Ann"]

    with pytest.raises(SystemExit, match="0"):
        main(["agreement", str(results), "-o", str(tmp_path / "agreement.csv")])
    with (tmp_path / "agreement.csv").open(encoding="utf-8-sig") as file:
        rows = {row["measure"]: row for row in csv.DictReader(file)}
    # Of four equal boxes of CME, Ann kept three.
    assert float(rows["dice_cme"]["value"]) == pytest.approx(6 / 7, abs=1e-4)
    assert float(rows["fluid_nl"]["value"]) == pytest.approx(30)
    assert [float(rows["central_thickness_um"][key]) for key in ("scans", "low", "high")] == [
        3,
        0,
        0,
    ]


def test_limits_of_agreement_are_bland_and_altmans(results):
    lifts = {"weak": 1, "dry": 2, "clean": 6}
    for name, rows in lifts.items():
        Review(results / name).apply(Edit(verdict="accept"), by="Ann")
        lines = {0: {"ILM": np.full(made_up.COLUMNS, made_up.ILM - rows)}}
        Review(results / name, "Bo").apply(Edit(lines=lines, verdict="accept"), by="Bo")
    (found,) = (each for each in agreement(results) if each.measure == "central_thickness_um")
    reach = 1.96 * 4 * 7**0.5
    assert (found.value, found.low, found.high) == pytest.approx((12, 12 - reach, 12 + reach))
