"""The checks files that a project has for a table."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sodagen.errors import SodagenError
from sodagen.formats.loading import read_file
from sodagen.formats.lock import TWINS
from sodagen.formats.soda_file import SodaFile
from sodagen.table import is_same_table

MOST_FOLDERS = 2000


def files_for(table: str, project: Path) -> Iterator[tuple[Path, SodaFile]]:
    name = table.rpartition(".")[2].casefold().encode()
    for path in _yaml_files(project):
        with suppress(SodagenError, OSError):
            with path.open("rb") as text:
                is_named = not name.isascii() or name in text.read(100_000).lower()
            file = read_file(path) if is_named else None
            if file and is_same_table(file.facts.table if file.facts else file.table, table):
                yield path, file


def _yaml_files(project: Path) -> Iterator[Path]:
    """Not those of hidden folders or Python's environments."""
    for folder, inner, names in islice(os.walk(project), MOST_FOLDERS):
        inner[:] = [] if "pyvenv.cfg" in names else sorted(name for name in inner if not name.startswith("."))
        yield from (
            path
            for name in sorted(names)
            if (path := Path(folder, name)).suffix.lower() in TWINS and path.is_file()
        )
