"""Reading a 49-B-scan volume in every format: time, memory and geometry.

The volume is simulated, and the test suite's writers store it the way each device would.
"""

import multiprocessing
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks._tools import table, timed
from edemap import simulate
from edemap.edema import LABELS
from edemap.measurement import measure
from edemap.model import ModelInfo
from edemap.readers import discover, files_of, read
from edemap.result import Result
from edemap.scan import Eye, Scan, Spacing
from tests import scan_files

RECORDS_NO_SPACING = ("E2E", "IMG", "stack")


def added_memory(path: Path, small: Path, stack: bool) -> int:
    """The most bytes that reading adds to a process whose libraries are loaded."""
    read(small, stack=stack)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(0.0005):
            sizes.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    scan = read(path, stack=stack)
    sizes.append(process.memory_info().rss)
    done.set()
    sampler.join()
    return max(max(sizes) - sizes[0], scan.pixels.nbytes)


def written(kind: str, scan: Scan, root: Path) -> Path:
    return scan_files.WRITERS[kind](scan, Path(tempfile.mkdtemp(dir=root)))


def speed(root: Path) -> None:
    volume = simulate.volume(shape=(49, 496, 512)).scan
    rows = []
    for kind in scan_files.WRITERS:
        path, small = (written(kind, scan, root) for scan in (volume, scan_files.example()))
        stack = kind == "stack"
        cost = timed(lambda path=path, stack=stack: read(path, stack=stack), repeat=1)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            memory = pool.submit(added_memory, path, small, stack).result()
        on_disk = sum(file.stat().st_size for file in files_of(path))
        pixels = read(path, stack=stack).pixels.nbytes
        rows.append([kind, on_disk / 1e6, cost.wall, cost.cpu, memory / 1e6, memory / pixels])
    header = ["format", "file, MB", "s", "CPU s", "memory, MB", "× its 8-bit pixels"]
    table("Reading 49 × 512 × 496", header, rows)


def phantom(eye: Eye) -> tuple[Scan, dict[str, float]]:
    """A retina that thickens to the right and downwards, with a box of fluid up and to the left.

    Its grey levels say what each voxel is, so the truth passes through the file.
    """
    spacing = Spacing(4.0, 50.0, 125.0)
    x, y = (np.arange(129) - 64) * spacing.lateral, (np.arange(53) - 26) * 125.0
    thickness = 300 + 0.02 * x + 0.04 * y[:, None]
    rows = np.arange(256)[:, None]
    pixels = np.where((rows >= 10) & (rows + 0.5 < 10 + thickness[:, None] / 4), 220, 10)
    pixels[8:12, 20:40, 54:66] = 115
    exact = {"cme_nl": 4 * 20 * 12 * 4.0 * 50 * 125 / 1e6, "cst_um": 300.0}
    exact["cme_nl_outer_superior"] = exact["cme_nl"]
    right, left = ("nasal", "temporal") if eye == Eye.OD else ("temporal", "nasal")
    for ring, (inner, outer) in {"inner": (500, 1500), "outer": (1500, 3000)}.items():
        centroid = 4 * 2**0.5 / (3 * np.pi) * (outer**3 - inner**3) / (outer**2 - inner**2)
        for side, slope in {"superior": -0.04, "inferior": 0.04, right: 0.02, left: -0.02}.items():
            exact[f"thickness_um_{ring}_{side}"] = 300 + slope * centroid
    return Scan(pixels.astype(np.uint8), spacing, eye), exact


def result_from_grey(scan: Scan) -> Result:
    grey = scan.pixels / np.median(scan.pixels[:, 15])
    labels = ((grey > 0.3) & (grey < 0.75)).astype(np.uint8) * LABELS["CME"]
    ilm = np.full(grey.shape[::2], 9.5, np.float32)
    return Result(
        scan=scan,
        model=ModelInfo(name="truth", engine="neural", types=("CME",), outlines=True, sha256=""),
        labels=labels,
        confidence={"CME": labels.astype(np.float32)},
        detections={"CME": labels > 0},
        boundaries={"ILM": ilm, "BM": ilm + (grey > 0.3).sum(axis=1, dtype=np.float32)},
        panel=(slice(0, grey.shape[1]), slice(0, grey.shape[2])),
        flags=((),) * len(grey),
    )


def geometry(root: Path) -> None:
    rows = []
    for kind in scan_files.WRITERS:
        errors = []
        for eye in Eye:
            stored, exact = phantom(eye)
            path = written(kind, stored, root)
            spacing = stored.spacing if kind in RECORDS_NO_SPACING else None
            scan = read(
                path, spacing=spacing, eye=eye, order="superior-first", stack=kind == "stack"
            )
            measured = measure(result_from_grey(scan), "scan")
            errors.append(100 * max(abs(measured[name] / exact[name] - 1) for name in exact))
        rows.append([kind, *errors, ", ".join(scan.provenance.given)])
    title = "Largest error of fluid volume, CST and the eight sector means, in %"
    table(title, ["format", "OD", "OS", "given, not read"], rows)


def listing(root: Path) -> None:
    folder = root / "many"
    folder.mkdir()
    for number in range(10_000):
        (folder / f"scan{number}.png").touch()
    cost = timed(lambda: list(discover([folder])))
    table("Finding files", ["files", "s", "CPU s"], [["10,000 pictures", cost.wall, cost.cpu]])


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        geometry(Path(root))
        listing(Path(root))
        speed(Path(root))


if __name__ == "__main__":
    main()
