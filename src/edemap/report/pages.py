"""HTML pages from the templates beside this module. Each is one file that works offline."""

import base64
import json
import re
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemBytecodeCache,
    PackageLoader,
    StrictUndefined,
    pass_environment,
)
from jinja2.bccache import Bucket
from markupsafe import Markup

from edemap import __version__
from edemap.edema import FULL_NAMES
from edemap.files.pictures import encode_jpeg, encode_png
from edemap.plot.palettes import OPACITY, PALETTES, PAPERS


def render(template: str, **context: Any) -> str:
    """A page as text. Every value is escaped, and a missing one is an error."""
    return environment().get_template(template).render(context)


def write_page(template: str, path: Path, **context: Any) -> None:
    """Write a page piece by piece, so that an iterator in `context` is never held whole."""
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(environment().get_template(template).generate(context))


def data_uri(content: bytes, media_type: str) -> str:
    """The `src` that embeds a file in a page."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_uri(pixels: np.ndarray, quality: int | None = None) -> str:
    """The `src` of a uint8 grey, RGB or RGBA picture: JPEG of that quality, or else exact PNG."""
    if quality:
        return data_uri(encode_jpeg(pixels, quality), "image/jpeg")
    return data_uri(encode_png(pixels), "image/png")


def format_number(value: float | None, digits: int = 0, unit: str = "", sign: str = "") -> str:
    """Such as "1,250 nl", or a dash for what was not measured. `sign="+"` suits a change."""
    if value is None or value != value:
        return "–"
    text = f"{value:{sign if round(value, digits) else ''}z,.{digits}f}".replace("-", "−")
    return f"{text}\N{NO-BREAK SPACE}{unit}" if unit else text


@cache
def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


@pass_environment
def _import_map(templates: Environment, name: str, nonce: str = "") -> Markup:
    """An import map that holds a script itself, and all the modules that it imports."""
    return Markup('<script type="importmap" nonce="{}">{}</script>').format(
        nonce, _modules(templates, name)
    )


@cache
def _modules(templates: Environment, first: str) -> Markup:
    assert templates.loader
    sources: dict[str, str] = {}
    wanted = [first]
    for name in wanted:
        if name not in sources:
            sources[name] = templates.loader.get_source(templates, name)[0]
            wanted += re.findall(r'from "edemap/(.+)"', sources[name])
    uris = {f"edemap/{n}": data_uri(js.encode(), "text/javascript") for n, js in sources.items()}
    return Markup(json.dumps({"imports": uris}))


class _CompiledTemplates(FileSystemBytecodeCache):
    """In the user's temporary folder, since compiling takes longer than an analysis."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # That folder may be full, or cleared under a running server.
            super().dump_bytecode(bucket)


@cache
def environment() -> Environment:
    """The templates and scripts that all pages share."""
    shared = Environment(
        loader=ChoiceLoader([PackageLoader(__package__), PackageLoader(__package__, "scripts")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    with suppress(OSError, RuntimeError):  # There may be no safe place for it.
        shared.bytecode_cache = _CompiledTemplates(pattern=f"edemap-{__version__}-%s.cache")
    shared.globals.update(
        asset=_asset,
        import_map=_import_map,
        version=__version__,
        full_names=FULL_NAMES,
        palette=PAPERS,
        palettes=PALETTES,
        opacity=round(OPACITY * 100),
    )
    shared.filters["number"] = format_number
    shared.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return shared
