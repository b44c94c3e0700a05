"""Real B-scans on made-up pages: beside an infrared image, two to a page, and with a name."""

import argparse

import cv2
import numpy as np

import edemap
from benchmarks import _pictures as saved
from benchmarks._tools import data_folder, table
from edemap.learn.data.listing import list_rows
from edemap.prepare.panel import find_panels, holds_another_picture
from edemap.redaction import redacted

NEAR = 12
LEGIBLE = 0.35


def placed(images, rng, resized):
    """How many panels are right, how many are wrong and say so, and how many are wrong."""
    fundi, counts = saved.real_infrared(data_folder()), [0, 0, 0]
    for image in images:
        picture, _, left = saved.heyex_picture(image, fundi, rng)
        zoom, margin = (rng.uniform(0.6, 1.4), 25) if resized else (1, 0)
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        picture = np.pad(picture, margin, constant_values=128)
        (rows, columns), *more = find_panels(picture)
        ends = np.array([columns.start, columns.stop, rows.start, rows.stop]) - margin
        errors = ends - zoom * np.array([left, left + image.shape[1], 0, len(image)])
        # In a resized picture, a B-scan's blank rows cannot be told from the page.
        right = not more and abs(errors[: 2 if resized else 4]).max() <= NEAR
        counts[
            0 if right else 1 if more or holds_another_picture(picture[rows, columns]) else 2
        ] += 1
    return counts


def pairs_noticed(images, rng, smallest=1):
    noticed = 0
    for image in images:
        alike = [other for other in images if other.shape == image.shape and other is not image]
        pair = [image, alike[rng.integers(len(alike))] if alike else image[:, ::-1]]
        zoom = rng.uniform(smallest, 1)
        pair[1] = cv2.resize(pair[1], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        layout = rng.random() < 0.5, rng.choice([0, 4, 30, 80]), rng.choice([0, 200, 255])
        noticed += len(find_panels(saved.jpeg(saved.page_of(pair, *layout), 85))) > 1
    return noticed


def names(images, rng):
    """Names written, names left legible, and scans that are changed though they have none."""
    written = legible = changed = 0
    for image in images:
        plain = edemap.analyze(image)
        changed += not np.array_equal(redacted(plain)[0], image[plain.panel])
        free = slice(0, int(np.nanmin(plain.ilm)) - 8), slice(int(np.nanmax(plain.rpe)) + 8, 496)
        rows = free[rng.integers(2)]
        if rows.stop - rows.start > 34:
            picture, ink = saved.with_name(image, rng, rows)
            result = edemap.analyze(saved.jpeg(picture, 90))
            shown = np.zeros_like(picture)
            shown[result.panel] = redacted(result)[0]
            written += 1
            legible += saved.legibility(shown, ink) > LEGIBLE
    return written, legible, changed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test")
    split, rng = parser.parse_args().split, np.random.default_rng(0)
    rows, _ = list_rows(data_folder() / "graded")
    images = [edemap.read(row.image).pixels[0] for row in rows if row.split == split]
    table(
        f"{len(images)} B-scans beside a real infrared image, in random layouts",
        ["picture", f"panel within {NEAR} px", "wrong, with a flag or a message", "wrong"],
        [
            ["as HEYEX saves it", *placed(images * 4, rng, resized=False)],
            ["resized, in a margin", *placed(images, rng, resized=True)],
        ],
    )
    written, legible, changed = names(images, rng)
    split_up = sum(len(find_panels(image[1:, 1:])) > 1 for image in images)
    table(
        "Other pages",
        ["what", "scans", "of"],
        [
            ["two to a page, noticed", pairs_noticed(images, rng), len(images)],
            ["the same, one of them smaller", pairs_noticed(images, rng, 0.55), len(images)],
            ["alone and cropped by a pixel, taken for two", split_up, len(images)],
            ["with a name outside the retina, left legible", legible, written],
            ["with no name, yet partly blanked", changed, len(images)],
        ],
    )


if __name__ == "__main__":
    main()
