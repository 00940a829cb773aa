"""A server's address, as the setting `source` gives it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from sodagen.errors import InputError
from sodagen.settings.model import Settings


@dataclass(frozen=True)
class Address:
    host: str
    port: int | None
    user: str
    password: str = field(repr=False)
    path: tuple[str, ...]
    options: dict[str, str]
    folder: Path  # where a relative path among the options starts

    @property
    def verify(self) -> bool | str:
        """Whether to verify the server's certificate, or the file to verify it by."""
        given = self.options.get("verify") or os.environ.get("REQUESTS_CA_BUNDLE", "true")
        return (
            given.lower() == "true"
            if given.lower() in ("true", "false")
            else str((self.folder / given).absolute())
        )


def source_label(settings: Settings | None) -> str:
    """What tells one source from another in the store: no user, password or option."""
    if not settings or not settings.source:
        return "file"
    scheme, _, rest = settings.source.get_secret_value().strip().partition("://")
    return f"{scheme}://{re.split('[?;]', rest.rpartition('@')[2])[0]}"


def bad_url(example: str) -> InputError:
    return InputError(
        f"The source is not a URL like {example}. "
        "If the password has special characters, take it out and put it in SODAGEN_PASSWORD."
    )


def parse_url(url: str, settings: Settings, example: str) -> Address:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise bad_url(example) from None
    if not host or "@" in parts.path + parts.fragment:
        raise bad_url(example)
    password = settings.password.get_secret_value() if settings.password else unquote(parts.password or "")
    path = tuple(unquote(part) for part in parts.path.split("/") if part)
    return Address(
        host,
        port,
        unquote(parts.username or ""),
        password,
        path,
        dict(parse_qsl(parts.query)),
        settings.source_folder,
    )
