"""A suite or a contract, as the library hands it over."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Check, Limits, Proposal
from sodagen.checks.custom_sql import CustomSql
from sodagen.common.files import diff_of, replace_unchanged, save
from sodagen.errors import InputError, did_you_mean
from sodagen.formats.loading import part_paths
from sodagen.formats.lock import lock_path, refuse_shared_lock
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.rewriting import Rewriting
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import Context
from sodagen.generating.listing import Line, lines_of
from sodagen.generating.merging.changes import Changes
from sodagen.generating.report import report_page, suite_fragment


@dataclass(frozen=True, repr=False)
class Generated:
    """It prints as its YAML."""

    files: tuple[SodaFile, ...]  # several only for a contract with more checks than one query can take
    suite: Suite = field(compare=False)
    into: Path | None = None  # the file that it was merged into, if any
    changes: Changes = field(default_factory=Changes, compare=False)
    left_out: frozenset[str] = frozenset()
    remarks: tuple[str, ...] = field(default=(), compare=False)  # as they were printed
    merged_into: Callable[[Path], "Generated"] = field(kw_only=True, compare=False)

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(file.text for file in self.files)

    @property
    def yaml(self) -> str:
        return "---\n".join(self.parts)

    @property
    def before(self) -> dict[Path, str]:
        """What it was merged with, locks included."""
        return {path: text for file in self.files for path, text in file.saved.items()}

    @property
    def checks(self) -> tuple[Proposal, ...]:
        """As they are fitted today: all but the schema check, and none that a person added to the file."""
        return tuple(check for check in self.suite.checks if check.id not in self.left_out)

    @cached_property
    def written(self) -> tuple[ParsedCheck, ...]:
        """As the text has them, with those of a person."""
        return tuple(check for file in self.files for check in file.checks())

    @cached_property
    def lines(self) -> list[Line]:
        return lines_of(self.files, self.suite)

    @property
    def diff(self) -> str:
        """Against the file that it was merged into."""
        pairs = zip(part_paths(self.into or Path("checks.yml")), self.parts, strict=False)
        return "".join(diff_of(self.before.get(path, ""), text, path) for path, text in pairs)

    def without(self, checks: Collection[str]) -> "Generated":
        """Less the checks with these ids or names. They count as deleted, so they do not come back."""
        ids = {key: check.id for check in self.suite.checks for key in (check.key, check.id, check.name)}
        ids |= {key: check.id for check in self.written for key in (check.id, check.title)}
        if unknown := next((key for key in checks if key not in ids), None):
            raise InputError(f"There is no check {unknown}.{did_you_mean(unknown, ids)}")
        return self._less({ids[key] for key in checks})

    def _less(self, ids: Collection[str]) -> "Generated":
        def less(file: SodaFile) -> SodaFile:
            rewriting = Rewriting(file, Context.of(self.suite))
            rewriting.remove([check.id for check in file.checks() if check.id in ids], deleted=ids)
            return rewriting.finished()

        return (
            replace(self, files=tuple(map(less, self.files)), left_out=self.left_out.union(ids))
            if ids
            else self
        )

    def with_limits(self, limits: Mapping[str, Limits]) -> "Generated":
        """By id. They count as a person's edits, so generating again keeps them."""

        def edited(file: SodaFile) -> SodaFile:
            edit, context = file.document.for_editing(), Context.of(self.suite)
            for id_ in (own := limits.keys() & file.entries.keys()):
                old = Check(id=id_, metric=CustomSql(""))
                file.amend(edit, old, old.with_limits(limits[id_]), context)
            later = file.changed(edit.text(), file.lock)
            if stuck := next((c.id for c in later.checks() if c.id in own and c.bands != limits[c.id]), None):
                raise file.refusal(stuck)
            return later

        return replace(self, files=tuple(map(edited, self.files))) if limits else self

    def texts(self, first: Path) -> dict[Path, str]:
        """Each part before its lock: with the lock alone written, its new checks would count as deleted."""
        texts = {}
        for path, file in zip(part_paths(first), self.files, strict=False):
            texts[path] = file.text
            # Not beside /dev/stdout.
            if file.lock and (path.is_file() or not path.exists()):
                texts[lock_path(path)] = file.lock.text()
        return texts

    def save(self, path: str | Path | None = None, force: bool = False) -> list[Path]:
        """Merges with a file that is there, unless `force`. Its lock goes beside it, as do further parts.

        Gives the paths of the parts.
        """
        if not (first := Path(path).expanduser() if path else self.into):
            raise InputError("Give save() the path of a file.")
        refuse_shared_lock(first)
        texts = self.texts(first)
        if force or not first.is_file():
            # A lock whose file is gone says nothing any more.
            save(texts, force or not any(one.is_file() for one in texts if one.suffix == first.suffix))
        elif first == self.into:
            stale = {
                one: one.read_bytes().decode() for one in texts if one.is_file() and not first.stat().st_size
            }
            replace_unchanged(texts, self.before or stale)
        else:
            return self.merged_into(first)._less(self.left_out).save()
        return [path for path, _ in zip(part_paths(first), self.files, strict=False)]

    def as_saved(self) -> "Generated":
        """After `save()`, for a further one."""
        assert self.into
        return replace(self, files=tuple(replace(file, saved=self.texts(self.into)) for file in self.files))

    def report(self) -> str:
        """A self-contained HTML page."""
        return report_page(self.suite, self.lines, self.remarks)

    def __repr__(self) -> str:
        return self.yaml

    def _repr_html_(self) -> str:
        return suite_fragment(self.suite, self.lines)
