"""The options that make a printed command mean what it meant where it was printed."""

import os
import re
from collections.abc import Mapping
from typing import Any

from sodagen.settings.model import Settings, variable_for
from sodagen.settings.project import STORE_FILE


def place_options(settings: Settings, options: Mapping[str, Any], anywhere: bool = False) -> list[str]:
    """Those that were given or, for a command that is pasted `anywhere`, all. They hold no password."""
    store = settings.store.get_secret_value().strip() if settings.store else STORE_FILE
    project = settings.project.resolve()
    values = {"project": str(project), "store": store if "://" in store else str(project / store)}
    found = {name: value for name, value in values.items() if anywhere or options.get(name)}
    if options.get("source") or (anywhere and os.environ.get(variable_for("source"))):
        found |= {"source": settings.source.get_secret_value().strip()} if settings.source else {}
    return [word for name, value in found.items() for word in (f"--{name}", _without_secrets(value))]


def _without_secrets(url: str) -> str:
    scheme, marked, rest = url.partition("://")
    if not marked:
        return url
    rest = re.sub(r"(?i)(?<=[?&;])[\w.]*(pass|pwd|token|secret|key)[\w.]*=[^&;]*[&;]?", "", rest).rstrip("?&")
    login, at, place = rest.rpartition("@")
    return f"{scheme}://{login.partition(':')[0]}{at}{place}"
