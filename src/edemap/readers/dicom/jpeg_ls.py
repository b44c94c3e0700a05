"""A JPEG-LS plug-in for pydicom. Its own plug-ins need a compiler, or are under the GPL."""

from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

NAME = "edemap"


def is_available(syntax: str) -> bool:
    return syntax in uid.JPEGLSTransferSyntaxes


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    from imagecodecs import jpegls_decode

    values = jpegls_decode(stream)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * values.itemsize)
    return values.tobytes()


for _syntax in uid.JPEGLSTransferSyntaxes:
    get_decoder(_syntax).add_plugin(NAME, (__name__, decode_frame.__name__))
