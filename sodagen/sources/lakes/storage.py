"""A place on the disk or on S3-compatible storage."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pyarrow import ArrowException, fs

from sodagen.errors import InputError, ServiceError, SodagenError, missing_extra
from sodagen.sources.base import without_values

USUAL_ENDPOINT = r"https://s3(\.[a-z0-9-]+)?\.amazonaws\.com"
WAY_IN = "Check the AWS credentials, the region and AWS_ENDPOINT_URL."


@dataclass(frozen=True)
class Storage:
    """On S3, `access` has the endpoint, region, access_key, secret_key and session_token that are known."""

    root: str  # as `files` takes it
    files: Any
    access: dict[str, str] | None = field(default=None, repr=False)

    @classmethod
    def at(cls, place: str | Path, seconds: float) -> Self:
        if isinstance(place, Path):
            return cls(place.resolve().as_posix(), fs.LocalFileSystem())
        access = _access()
        own = {"endpoint_override" if key == "endpoint" else key: value for key, value in access.items()}
        files = fs.S3FileSystem(
            **own, anonymous="access_key" not in access, connect_timeout=10, request_timeout=seconds
        )
        return cls(place.partition("://")[2].rstrip("/"), files, access)

    def url(self, path: str) -> str:
        return path if self.access is None else f"s3://{path}"

    def listed(self, folder: str, deep: bool = False) -> list[Any]:
        found = self.files.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=deep))
        return sorted(found, key=lambda info: info.path)

    def has(self, path: str) -> bool:
        return bool(self.files.get_file_info(path).type != fs.FileType.NotFound)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Each library has errors of its own."""
        try:
            yield
        except SodagenError:
            raise
        except Exception as error:
            cause = without_values(str(error)).rstrip(".")
            for secret in (self.access or {}).keys() - {"endpoint", "region"}:
                cause = cause.replace((self.access or {})[secret], "…")
            if (
                self.access is not None
                and isinstance(error, OSError)
                and not isinstance(error, ArrowException | FileNotFoundError)
            ):
                raise ServiceError(f"Cannot read {self.url(self.root)}: {cause}. {WAY_IN}") from None
            raise InputError(
                f"Cannot read {self.url(self.root)}: {cause}. If it was being changed, try again."
            ) from None


def _access() -> dict[str, str]:
    """Found once, by AWS's own rules, so that every library gets the same."""
    with missing_extra("s3"):
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError
    try:
        # AWS's other tools read this variable first, and boto3 does not read it at all.
        session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        found, meta = session.get_credentials(), session.client("s3").meta
        keys = found and found.get_frozen_credentials()
    except (BotoCoreError, ClientError, ValueError) as error:
        raise ServiceError(f"Cannot get AWS credentials: {error}. {WAY_IN}") from None
    access = {
        "endpoint": not re.fullmatch(USUAL_ENDPOINT, meta.endpoint_url) and meta.endpoint_url,
        "region": session.region_name or "us-east-1",
        **dict(zip(("access_key", "secret_key", "session_token"), keys or (), strict=False)),
    }
    return {key: value for key, value in access.items() if value}
