"""Self-contained HTML pages. Jinja escapes every value."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from .. import __version__
from ..files import write_text


def inline(image: Path | bytes) -> str:
    """A PNG or a JPEG as an address that needs no other file."""
    content = image.read_bytes() if isinstance(image, Path) else image
    kind = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def write_page(path: Path, template: str, **values: Any) -> Path:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters["inline"] = inline
    write_text(path, pages.get_template(template).render(version=__version__, **values))
    return path
