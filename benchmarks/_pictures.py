"""The ways in which a B-scan gets saved, each as (picture, top, left), and other pictures."""

from functools import partial

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edemap.readers.pixels import to_grey

FOOTER_ROWS = 100


def jpeg(picture, quality=75):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def write(picture, text, left, baseline, grey=255, size=0.6):
    cv2.putText(picture, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, size, grey, 1)


def infrared(side, seed=0):
    """A vignetted grey field with dark vessels and a dark macula."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    field = 150 - 45 * (x**2 + y**2) - 50 * np.exp(-(x**2 + y**2) / 0.05)
    vessels = np.ones((side, side), np.float32)
    for angle in rng.uniform(0, 2 * np.pi, 14):
        heading = angle + np.cumsum(rng.normal(0, 0.15, 40))
        steps = np.c_[np.cos(heading), np.sin(heading)] * side / 40
        points = (np.cumsum(steps, axis=0) + np.array([0.85, 0.45]) * side).astype(np.int32)
        cv2.polylines(vessels, [points], False, 0.55, int(rng.integers(2, 7)))
    field = field * cv2.GaussianBlur(vessels, (0, 0), 1.5) + rng.normal(0, 6, field.shape)
    return field.clip(0, 255).astype(np.uint8)


def with_margins(image, grey):
    return np.pad(image, ((37, 52), (61, 23)), constant_values=grey), 37, 61


def with_footer(image, page=0):
    picture = np.pad(image, ((0, FOOTER_ROWS), (0, 0)), constant_values=page)
    write(picture, "DOE, Jane  *1950-01-02", 10, len(image) + 24, 255 - page)
    write(picture, "OCT 30 ART (9) Q: 28 [HS]", 10, len(image) + 60, 255 - page)
    return picture, 0, 0


def with_marks(image):
    picture = image.copy()
    rows = len(picture)
    write(picture, "OD  Macula 512x128", 30, 24)
    write(picture, "200 um", 22, rows - 22, size=0.45)
    cv2.polylines(
        picture, [np.int32([[12, rows - 62], [12, rows - 12], [48, rows - 12]])], 0, 255, 2
    )
    return picture, 0, 0


def with_name(image, rng, rows):
    """The B-scan with a name in some of these rows, in a random type, and the mask of its ink."""
    face = rng.choice(["DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif-Italic", "DejaVuSansMono"])
    size = int(rng.integers(10, 27))
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/{face}.ttf", size)
    text = rng.choice(["DOE, Jane 1950-01-02", "Oscar Sasso", "ID 80360593", "Müller^Eva OD"])
    ink = Image.new("L", image.shape[::-1])
    left = rng.integers(2, max(image.shape[1] - font.getlength(text), 3))
    top = rng.integers(rows.start, max(rows.stop - size - 4, rows.start + 1))
    ImageDraw.Draw(ink).text((left, top), text, 255, font)
    cover = np.asarray(ink) / 255
    grey = rng.choice([255, 255, 200, 150])
    on_white = np.median(image[cover > 0.5]) > 200
    return (image + cover * (grey * (not on_white) - image.astype(float))).astype(np.uint8), cover


def legibility(shown, cover):
    """The highest correlation of the pixels with the ink, in any stretch of about three letters."""
    rows, columns = (np.flatnonzero(cover.any(axis=axis)) for axis in (1, 0))
    best = 0
    for left in range(columns[0], columns[-1] - len(rows), len(rows)):
        part = np.s_[rows[0] : rows[-1] + 1, left : left + 2 * len(rows)]
        if shown[part].std() > 2 and cover[part].std():
            best = max(best, abs(np.corrcoef(shown[part].ravel(), cover[part].ravel())[0, 1]))
    return best


def as_spectralis_export(image, page=0, fundus=None, gap=0):
    """The infrared panel on the left, which may be the taller, and a footer below."""
    fundus = infrared(len(image)) if fundus is None else fundus
    right = np.pad(image, ((0, len(fundus) - len(image)), (gap, 0)), constant_values=page)
    return with_footer(np.hstack([fundus, right]), page)[0], 0, fundus.shape[1] + gap


def with_raster(fundus, count, upright=False, colour=(0, 0, 0), width=2, span=0.67, long=False):
    """An infrared image in RGB, crossed by the lines of a raster, one of them an arrow."""
    picture, side = np.dstack([fundus] * 3), len(fundus)
    start, stop = (0, side) if long else (side // 6, side - side // 6)
    places = np.linspace(0.5 - span / 2, 0.5 + span / 2, count) * side
    for index, at in enumerate(places.astype(int).tolist()):
        ends = [(at, stop), (at, start)] if upright else [(start, at), (stop, at)]
        cv2.rectangle(picture, ends[0], np.add(ends[1], width - 1).tolist(), colour, cv2.FILLED)
        if index == count // 3:
            cv2.arrowedLine(picture, *ends, colour, 2, tipLength=0.03)
    return picture


def heyex_picture(image, fundi, rng):
    """A random HEYEX picture of a B-scan as it is read, with the B-scan's top and left."""
    fundus = np.rot90(fundi[rng.integers(len(fundi))], rng.integers(4))
    side = len(image) if rng.random() < 0.85 else 768
    fundus = cv2.resize(fundus, (side, side), interpolation=cv2.INTER_AREA) / 255
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j] + rng.normal(0, 0.15, (2, 1, 1))
    shade = np.exp(-rng.choice([0, 0.5, 1.5]) * (x**2 + y**2) ** 2)
    fundus = 255 * fundus ** rng.uniform(0.7, 2) * rng.uniform(0.5, 1.2) * shade
    fundus = with_raster(
        (fundus + rng.normal(0, rng.uniform(0, 6), fundus.shape)).clip(0, 255).astype(np.uint8),
        count=rng.choice([1, 7, 19, 25, 31, 49, 61, 97]),
        upright=rng.random() < 0.5,
        colour=[(0, 0, 0), (0, 255, 0), (0, 128, 0)][rng.integers(3)],
        width=int(rng.integers(1, 3)),
        span=rng.choice([0.17, 0.5, 0.67, 0.83, 0.99]),
        long=rng.random() < 0.5,
    )
    page = int(rng.choice([0, 255]))
    bscan = np.dstack([np.pad(image, ((0, side - len(image)), (0, 0)), constant_values=page)] * 3)
    on_left = rng.random() < 0.5
    picture = np.hstack([fundus, bscan] if on_left else [bscan, fundus])
    if rng.random() < 0.5:
        footer = with_footer(np.zeros((0, picture.shape[1]), np.uint8), page)[0]
        picture = np.vstack([picture, np.dstack([footer] * 3)])
    if rng.random() < 0.5:
        picture = cv2.imdecode(cv2.imencode(".jpg", picture)[1], cv2.IMREAD_COLOR)
    return to_grey(picture[np.newaxis])[0], 0, side * on_left


def page_of(images, across=False, gap=30, page=255, margin=20):
    """Several pictures on a page, one above the other or side by side."""
    images = [image.T if across else image for image in images]
    width = max(image.shape[1] for image in images)
    parts = [np.pad(i, ((0, gap), (0, width - i.shape[1])), constant_values=page) for i in images]
    picture = np.pad(np.vstack(parts)[: -gap or None], margin, constant_values=page)
    return np.ascontiguousarray(picture.T if across else picture)


def report_page(shape, page=255, size=0.6):
    """A title bar over lines of writing."""
    picture = np.full(shape, page, np.uint8)
    picture[10:40] = 110
    for baseline in range(70, shape[0] - 10, round(45 * size)):
        write(
            picture, "DOE, Jane  *1950-01-02  ID 4711  Dr Roe " * 4, 8, baseline, 255 - page, size
        )
    return picture


def real_infrared(data):
    """The infrared images of the two real VOL files."""
    files = [
        data / f"vendor-files/spectralis-{name}.vol" for name in ("macula-line", "disc-circle")
    ]
    return [np.fromfile(file, np.uint8, 768**2, offset=2048).reshape(768, 768) for file in files]


WAYS = {
    "black on white": lambda image: (255 - image, 0, 0),
    "jpeg": lambda image: (jpeg(image), 0, 0),
    "enlarged": lambda image: (cv2.resize(image, None, fx=2, fy=2), 0, 0),
    "white margins": partial(with_margins, grey=255),
    "black margins": partial(with_margins, grey=0),
    "marks": with_marks,
    "export": as_spectralis_export,
}


def _noise(sigma):
    noise = np.random.default_rng(0).random((496, 768))
    noise = cv2.GaussianBlur(noise, (0, 0), sigma) if sigma else noise
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def _photograph():
    from skimage.data import retina

    return cv2.cvtColor(retina(), cv2.COLOR_RGB2GRAY)


NOT_BSCANS = {
    "black": lambda: np.zeros((496, 512), np.uint8),
    "white": lambda: np.full((496, 512), 255, np.uint8),
    "grey": lambda: np.full((496, 512), 90, np.uint8),
    "noise": lambda: _noise(0),
    "blurred noise": lambda: _noise(5),
    "fading noise": lambda: (_noise(0) * np.linspace(0.5, 0.1, 496)[:, None]).astype(np.uint8),
    "ramp": lambda: np.pad(np.add.outer(range(24), range(32)).astype("u1") * 4, ((0, 999), (0, 0))),
    "one pixel": lambda: np.full((1, 1), 50, np.uint8),
    "writing": lambda: with_footer(np.zeros((200, 512), np.uint8))[0],
    "infrared": lambda: infrared(496),
    "photograph": _photograph,
}
