"""The checks files that some paths stand for, those of upstream tables first."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sodagen.errors import InputError, SodagenError
from sodagen.formats.lock import Lock, lock_path, lock_text
from sodagen.settings.project import CONFIG_FILES
from sodagen.table import spellings_of


def files_in(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for its checks files."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
        listed = sorted(path.iterdir()) if path.is_dir() else []
        inside = [p for p in listed if p.suffix.lower() in (".yml", ".yaml") and p.name not in CONFIG_FILES]
        if path.is_dir() and not inside:
            raise InputError(f"The folder {path} holds no .yml files. Name the checks to run.")
        found += inside or [path]
    return found


def lock_beside(path: Path) -> Lock | None:
    """One that is damaged says so when its file is run."""
    with suppress(SodagenError):
        return Lock.parse(text, path.name) if (text := lock_text(lock_path(path))) else None
    return None


def upstream_first(paths: Sequence[Path]) -> list[Path]:
    """Else in the order given. Of tables that read each other, any comes first."""
    locks = {path: lock for path in paths if len(paths) > 1 and (lock := lock_beside(path))}
    by_table: dict[str, list[Path]] = {}
    for path, lock in locks.items():
        for name in spellings_of(lock.table.casefold()):
            by_table.setdefault(name, []).append(path)
    done, seen, left = dict[Path, None](), set[Path](), list(reversed(paths))
    while left:
        if (path := left[-1]) in seen:
            done[left.pop()] = None
            continue
        seen.add(path)
        names = (*locks[path].upstream, *locks[path].others) if path in locks else ()
        left += [one for name in names for one in by_table.get(name.casefold(), ()) if one not in seen]
    return list(done)
