import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from edemap import Eye, Spacing, read, simulate
from edemap.errors import ReadError, UsageError
from edemap.readers import from_array

GREY = simulate.bscan(1, shape=(248, 384)).scan.pixels[0]
RGB = np.dstack([GREY] * 3)


def pillow(image, **options):
    return lambda path: image.save(path, **options)


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def shuffled_palette():
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[GREY])
    image.putpalette(np.repeat(order, 3).tobytes())
    return image


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return pillow(Image.fromarray(np.rot90(GREY)), exif=exif)


def deep(bits, values=GREY):
    return (values * ((2**bits - 1) / 255)).round().astype(np.uint16)


SAVED = {
    **{
        f"{mode}.{suffix}": pillow(Image.fromarray(GREY).convert(mode))
        for mode in ("L", "RGB", "RGBA", "LA")
        for suffix in ("png", "tif", "bmp")
        if (mode, suffix) != ("LA", "bmp")
    },
    **{f"palette.{suffix}": pillow(shuffled_palette()) for suffix in ("png", "tif", "bmp")},
    **{f"{bits}-bit.png": pillow(Image.fromarray(deep(bits))) for bits in (8, 10, 12, 16)},
    "12-bit colour.png": lambda path: cv2.imwrite(path, deep(12, RGB)),
    "12-bit colour.tif": tiff(deep(12, RGB)),
    "12-bit big-endian.tif": tiff(deep(12), byteorder=">"),
    "16-bit LZW.tif": pillow(Image.fromarray(deep(16)), compression="tiff_lzw"),
    "float.tif": tiff(GREY / 255),
    "float32.tif": tiff(GREY.astype(np.float32), compression="zlib"),
    "planar.tif": tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"),
    "white is zero.tif": tiff(255 - GREY, photometric="miniswhite"),
    "CMYK.tif": pillow(Image.fromarray(RGB).convert("CMYK")),
    "turned.png": turned(),
    "turned.tif": turned(),
    "PNG in disguise.JPG": pillow(Image.fromarray(GREY), format="PNG"),
    "no suffix": pillow(Image.fromarray(GREY), format="PNG"),
    "300 dpi é眼.tif": pillow(Image.fromarray(GREY), dpi=(300, 300)),
}


@pytest.mark.parametrize("name", SAVED)
def test_one_picture_however_it_was_saved(name, tmp_path):
    SAVED[name](tmp_path / name)
    scan = read(tmp_path / name)
    assert np.array_equal(scan.pixels, GREY[None])
    assert (scan.spacing, scan.eye, scan.source) == (None, None, tmp_path / name)


def test_what_is_transparent_is_black():
    alpha = np.where(np.arange(384) < 20, 0, 200).astype(np.uint8) * np.ones_like(GREY)
    pixels = from_array(np.dstack([RGB, alpha])).pixels[0]
    assert not pixels[:, :20].any()
    assert np.array_equal(pixels[:, 20:], GREY[:, 20:])


@pytest.mark.parametrize("colour", ["red", "lime", "blue", "yellow"])
def test_coloured_marks_are_painted_out(colour):
    smooth = cv2.GaussianBlur(GREY, (0, 0), 4)
    image = Image.fromarray(smooth).convert("RGB")
    draw = ImageDraw.Draw(image)
    draw.line([(0, 60), (383, 150)], colour, 2)
    draw.rectangle([10, 225, 30, 240], colour)
    marked = np.ptp(np.array(image), axis=2) > 0
    pixels = from_array(np.array(image)).pixels[0]
    assert np.array_equal(pixels[~marked], smooth[~marked])
    assert np.abs(pixels.astype(int) - smooth)[marked].mean() < 3


def test_a_tint_is_no_mark():
    sepia = (RGB * [1, 0.85, 0.5]).astype(np.uint8)
    assert np.corrcoef(from_array(sepia).pixels.ravel(), GREY.ravel())[0, 1] > 0.999


@pytest.mark.parametrize("palette", [cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_RAINBOW])
def test_false_colour_is_refused(palette, tmp_path):
    cv2.imwrite(tmp_path / "scan.png", cv2.applyColorMap(GREY, palette))
    with pytest.raises(ReadError, match=r"scan\.png: it is in false colour"):
        read(tmp_path / "scan.png")


def test_photographs_and_coloured_noise_are_read_for_analysis_to_judge():
    from skimage.data import retina

    noise = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    for picture in (retina()[::4, ::4], noise):
        assert from_array(picture).pixels.shape == (1, *picture.shape[:2])


def test_drawn_outlines_leave_the_real_scans(data):
    for path in sorted((data / "other-devices").glob("optovue*")):
        rgb = np.array(Image.open(path)).astype(int)
        red = (rgb[..., 0] - rgb[..., 1] > 150).view(np.uint8)
        beside = cv2.dilate(red, np.ones((9, 9), np.uint8)) > cv2.dilate(
            red, np.ones((5, 5), np.uint8)
        )
        pixels = read(path).pixels[0]
        assert pixels[red > 0].mean() == pytest.approx(pixels[beside].mean(), rel=0.2)


@given(
    st.sampled_from([1, 255, 1023, 4095, 65535]),
    st.sampled_from(["f4", "f8", "i4", "u2", ">u2", "i8"]),
    st.sampled_from([(), (1,), (3,)]),
)
def test_arrays_of_any_range_type_and_channels(top, dtype, channels):
    dtype = "f4" if top == 1 else dtype
    values = np.multiply.outer(GREY / 255 * top, np.ones(channels))
    values = (values if "f" in dtype else values.round()).astype(dtype)
    assert np.array_equal(from_array(values).pixels[0], GREY)
    assert np.array_equal(from_array(np.stack([values] * 3)).pixels, [GREY] * 3)


def test_floats_that_overshoot_or_are_missing():
    values = GREY / 255
    values[0, :4] = -0.02, 1.03, np.nan, np.inf
    pixels = from_array(values).pixels[0]
    assert pixels[0, :4].tolist() == [0, 255, 0, 255]
    assert np.array_equal(pixels[1:], GREY[1:])


def test_decibels_and_standard_scores_span_the_grey_levels():
    full = np.arange(256, dtype=np.uint8).reshape(16, 16)
    for values in (full / 5 - 90, (full - full.mean()) / full.std()):
        assert np.array_equal(from_array(values).pixels[0], full)


def test_an_array_takes_spacing_and_eye():
    scan = from_array(np.stack([GREY] * 2), spacing=(4, 12, 100), eye="os")
    assert (scan.spacing, scan.eye, scan.oriented) == (Spacing(4, 12, 100), Eye.OS, None)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (np.zeros(9), {}),
        (np.zeros((0, 9)), {}),
        (np.zeros((2, 9, 9, 9)), {}),
        (np.zeros((9, 9), complex), {}),
        (np.full((9, 9), "a"), {}),
        (np.broadcast_to(np.uint8(0), (3000, 9, 9)), {}),
        (GREY, {"spacing": (4,)}),
        (GREY, {"spacing": (4, -1)}),
        (GREY, {"eye": "left"}),
    ],
)
def test_wrong_arrays_and_options(array, options):
    with pytest.raises(UsageError):
        from_array(array, **options)
