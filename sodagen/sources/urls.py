"""A server's address, as the setting `source` gives it."""

import os
import re
from collections.abc import Sequence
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
        return given.lower() == "true" if given.lower() in ("true", "false") else self.file(given)

    def file(self, given: str) -> str:
        """The whole path of one that an option names."""
        return str((self.folder / os.path.expanduser(given)).absolute())  # noqa: PTH111 (Path's may raise)


def source_label(settings: Settings | None) -> str:
    """What tells one source from another in the store: no user, password or option."""
    if not settings or not settings.source:
        return "file"
    scheme, _, rest = settings.source.get_secret_value().strip().partition("://")
    # An option may hold an @, and a password a ? or a semicolon.
    place = re.sub(r"(\?|/;)\w+=.*", r"\1", rest).rpartition("@")[2]
    return f"{scheme}://{re.split('[?;]', place)[0]}"


def bad_url(example: str) -> InputError:
    return InputError(
        f"The source is not a URL like {example}. "
        "If the password has special characters, take it out and put it in SODAGEN_PASSWORD."
    )


def parse_url(url: str, settings: Settings, example: str, options: Sequence[str] = ()) -> Address:
    """Any but these `options` is refused, since one that is passed over may have asked for encryption."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise bad_url(example) from None
    if not host or "@" in parts.path + parts.fragment:
        raise bad_url(example)
    given = dict(parse_qsl(parts.query))
    if options and (unknown := sorted(given.keys() - set(options))):
        raise InputError(f"The source's URL has {unknown[0]}, but takes only {', '.join(options)}.")
    password = settings.password.get_secret_value() if settings.password else unquote(parts.password or "")
    path = tuple(unquote(part) for part in parts.path.split("/") if part)
    return Address(host, port, unquote(parts.username or ""), password, path, given, settings.source_folder)
