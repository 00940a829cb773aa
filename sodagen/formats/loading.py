"""The formats, and which of them a file is in."""

from collections.abc import Iterator
from itertools import count, islice, takewhile
from pathlib import Path

from sodagen.common.yaml_text import compose, read_text, value_of
from sodagen.errors import InputError
from sodagen.formats.contract_file import ContractFile
from sodagen.formats.file import SodaFile
from sodagen.formats.sodacl_file import SodaClFile

FORMATS: dict[int, type[SodaFile]] = {4: ContractFile, 3: SodaClFile}
MOST_MEGABYTES = 20


def read_file(path: Path) -> SodaFile:
    return parse_file(read_text(path, MOST_MEGABYTES), str(path))


def parse_file(text: str, name: str = "The file") -> SodaFile:
    top = value_of(node, name) if (node := compose(text, name)) else None
    content = top if isinstance(top, dict) else {}
    for format_ in FORMATS.values():
        if (dataset := format_.dataset_in(content)) is not None:
            return format_(text, dataset, name, content)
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
