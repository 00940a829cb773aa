"""The project folder, which is found upwards from the current one as git finds a repository."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sodagen.common.progress import remark
from sodagen.common.yaml_text import read_text
from sodagen.errors import InputError

CONFIG_FILES = ("sodagen.yml", "sodagen.yaml")
STORE_FILE = "sodagen.db"
MOST_MEGABYTES = 1


def config_path(folder: Path) -> Path:
    found = [path for name in CONFIG_FILES if (path := folder / name).is_file()]
    if len(found) > 1:
        raise InputError(f"There are both {found[0]} and {found[1]}. Join them into one.")
    return found[0] if found else folder / CONFIG_FILES[0]


def find_project(start: Path) -> Path | None:
    """The nearest folder with settings; failing that, the nearest with a store."""
    folders = list(_upwards(start))
    project = next((folder for folder in folders if _has_settings(folder)), None)
    stored_in = next((folder for folder in folders if (folder / STORE_FILE).is_file()), None)
    if project and stored_in and folders.index(stored_in) < folders.index(project):
        _remark_once(
            f"{stored_in / STORE_FILE} is not used, as the project is in {project}. "
            "Delete it, or name it with --store."
        )
    return project or stored_in


def from_project(path: Path, project: Path) -> str:
    """A path as it goes into git or the store: the same from whichever folder it was given."""
    whole, root = Path(os.path.abspath(path)), Path(os.path.abspath(project))  # noqa: PTH100
    outside = path.is_absolute() and not whole.is_relative_to(root)
    return (path if outside else Path(os.path.relpath(whole, root))).as_posix()


def _upwards(start: Path) -> Iterator[Path]:
    """Settings can start a program and send data away, so another user's are not taken unasked."""
    yield start
    inner = start.resolve()
    for folder in inner.parents:
        if os.path.lexists(inner / ".git") or not os.access(folder, os.X_OK):
            return
        marks = [path for name in (*CONFIG_FILES, ".env", STORE_FILE) if (path := folder / name).is_file()]
        if not all(map(_is_own, (folder, *marks))):
            if any(path.name != ".env" for path in marks):
                _remark_once(f"The project in {folder} is another user's, and is not used. Give --project.")
            return
        yield (inner := folder)


def _is_own(path: Path) -> bool:
    return not hasattr(os, "geteuid") or path.stat().st_uid == os.geteuid()


def _has_settings(folder: Path) -> bool:
    """Other programs have a `.env` too."""
    dotenv = folder / ".env"
    return config_path(folder).is_file() or (
        dotenv.is_file()
        and bool(re.search(r"(?m)^[^#]*\b(SODAGEN_|OLLAMA_HOST)", read_text(dotenv, MOST_MEGABYTES)))
    )


@cache
def _remark_once(text: str) -> None:
    remark(text)
