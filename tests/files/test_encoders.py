import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from edemap.files.pictures import encode_png

SIDE = st.integers(1, 40)


@given(arrays(np.uint8, st.tuples(SIDE, SIDE) | st.tuples(SIDE, SIDE, st.integers(3, 4))))
def test_another_decoder_reads_the_same_pixels(pixels):
    mirrored = pixels[:, ::-1]
    content = encode_png(mirrored)
    Image.open(io.BytesIO(content)).verify()
    assert np.array_equal(Image.open(io.BytesIO(content)), mirrored)
