"""The formats that Soda runs, and which of them a file is in."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice, takewhile
from pathlib import Path

from sodagen.common.yaml_text import read_text, value_of
from sodagen.errors import InputError
from sodagen.formats import older
from sodagen.formats.contract_file import ContractFile
from sodagen.formats.document import Document
from sodagen.formats.lock import MOST_MEGABYTES, Lock, lock_path, lock_text
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.sodacl_file import SodaClFile

FORMATS: dict[int, type[SodaFile]] = {4: ContractFile, 3: SodaClFile}


def read_file(path: Path) -> SodaFile:
    """With its lock, if that lies beside it."""
    text, locked = read_text(path, MOST_MEGABYTES), lock_text(beside := lock_path(path))
    file = older.converted(replace(parse_file(text, str(path)), saved={path: text, beside: locked}))
    return file if file.lock or not locked else file.changed(text, Lock.parse(locked, str(beside)))


def parse_file(text: str, name: str = "The file") -> SodaFile:
    document = Document(text, name)
    top = value_of(document.top, name) if document.top else None
    content = top if isinstance(top, dict) else {}
    for format_ in FORMATS.values():
        if (dataset := format_.dataset_in(content)) is not None:
            return format_(text, dataset, name, content, document)
    if any(key.startswith("for each") for key in content):
        raise InputError(
            f"{name} has only `for each` sections. Add one `checks for TABLE`, to say where they run."
        )
    raise InputError(f"{name} is neither SodaCL (`checks for ...`) nor a contract (`dataset: ...`).")


def part_paths(first: Path) -> Iterator[Path]:
    """Where a long contract's parts lie."""
    yield first
    yield from (first.with_suffix(f".{number}{first.suffix}") for number in count(2))


def parts_of(first: Path) -> Iterator[tuple[Path, SodaFile]]:
    """The file, and the further parts that lie beside it."""
    file = read_file(first)
    yield first, file
    for path in takewhile(Path.is_file, islice(part_paths(first), 1, None)) if file.has_parts else ():
        if (part := read_file(path)).dataset != file.dataset:
            return
        yield path, part
