"""Files are written whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from difflib import unified_diff
from pathlib import Path
from uuid import uuid4

from sodagen.errors import InputError, naming_full_disk


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def write_whole(path: Path, text: str | bytes) -> None:
    with _drafted(path, text):
        pass


@contextmanager
def _drafted(path: Path, text: str | bytes) -> Iterator[None]:
    """The text is on the disk within the block, and takes the file's place if that ends well."""
    path = path.resolve()  # through a link, to the file that it names
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(_encoded(text))
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        yield
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_unchanged(texts: Mapping[Path, str], before: Mapping[Path, str]) -> None:
    """Generating takes a while, in which a person may have saved the file again."""
    for path, text in texts.items():
        if path.is_file() and path.read_bytes() not in (b"", before.get(path, "").encode(), text.encode()):
            raise InputError(f"{path} changed meanwhile, and is left as it is. Generate again.")
    save({path: text for path, text in texts.items() if text != before.get(path)}, force=True)


def save(texts: Mapping[Path, str | bytes], force: bool) -> None:
    """Refuses to replace a file that differs, since a person may have edited it, and then writes none."""
    try:
        for path, text in texts.items():
            if path.is_dir():
                raise InputError(f"{path} is a folder. Give -o the name of a file.")
            if path.is_file() and not force and path.read_bytes().replace(b"\r\n", b"\n") != _encoded(text):
                raise InputError(
                    f"{path} exists and differs from the new text. Give --force to replace it, or another -o."
                )
        # Files that belong together are all on the disk before the first is replaced, in their order.
        with ExitStack() as drafts:
            for path, text in reversed(list(texts.items())):
                with naming_full_disk(path):
                    if path.exists() and not path.is_file():  # such as /dev/stdout
                        path.write_bytes(_encoded(text))
                    elif force or not path.exists():
                        path.parent.mkdir(parents=True, exist_ok=True)
                        drafts.enter_context(_drafted(path, text))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def diff_of(old: str, new: str, path: Path) -> str:
    lines = unified_diff(old.splitlines(True), new.splitlines(True), str(path), str(path))
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in lines)
