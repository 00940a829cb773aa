"""pip's settings for uv, which reads none of them."""

import os
import sys
from configparser import Error, RawConfigParser
from contextlib import suppress
from pathlib import Path

from platformdirs import PlatformDirs

# Each of pip's settings, uv's variable for it, and what stands between several values.
VARIABLES = {
    "index-url": ("UV_INDEX_URL", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
}


def uv_variables() -> dict[str, str]:
    """None that the user has set for uv itself."""
    files = RawConfigParser(strict=False)
    with suppress(Error, UnicodeError):  # pip will say so
        files.read(_config_files(), encoding="utf-8")
    found = {}
    for key, (variable, separator) in VARIABLES.items():
        stated = (files.get(section, key, fallback="") for section in ("install", "global"))
        if value := os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or next(filter(None, stated), ""):
            found[variable] = value if key == "cert" else separator.join(value.split())
    if "UV_EXTRA_INDEX_URL" in found:  # uv would take a package only from the first index that has its name
        found["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    if os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL"}:
        return {}
    return {name: value for name, value in found.items() if name not in os.environ}


def _config_files() -> list[Path]:
    """In pip's order: a later one wins."""
    if (own := os.environ.get("PIP_CONFIG_FILE", "")) == os.devnull:
        return []
    dirs = PlatformDirs("pip", False, multipath=True, roaming=True)
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    shared = (
        *dirs.site_config_dir.split(os.pathsep),
        "/etc",
        str(Path.home() / ".pip"),
        dirs.user_config_dir,
        sys.prefix,
    )
    return [*(Path(folder, name) for folder in shared), *([Path(own)] if own else [])]
