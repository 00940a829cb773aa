"""HTML, for pages and notebooks. Every value is escaped, and nothing is fetched from anywhere."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sodagen.common.rounding import readable
from sodagen.common.text import counted

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from sodagen.reports.charts import bars

    templates = Environment(
        loader=PackageLoader("sodagen.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["shown"] = _shown
    templates.filters["counted"] = counted
    templates.globals["bars"] = bars
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(values)


def is_our_page(path: Path) -> bool:
    """Such a page holds nobody's edits, so a newer one may replace it."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as page:
        return b'<meta name="generator" content="sodagen">' in page.read(200)
    return False


def _shown(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return readable(value) if isinstance(value, float) else "" if value is None else str(value)
