"""A suite or a contract, as the library hands it over."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Proposal
from sodagen.common.files import diff_of, replace_unchanged, save
from sodagen.errors import InputError, did_you_mean
from sodagen.formats.loading import parse_file, part_paths
from sodagen.formats.parsed import ParsedCheck
from sodagen.generating.merging.changes import Changes
from sodagen.generating.merging.merge import without_checks
from sodagen.generating.report import report_page, suite_fragment


@dataclass(frozen=True, repr=False)
class Generated:
    """It prints as its YAML."""

    parts: tuple[str, ...]  # several only for a contract with more checks than one query can take
    suite: Suite = field(compare=False)
    into: Path | None = None  # the file that it was merged into, if any
    before: tuple[str, ...] = ()  # that file's parts
    changes: Changes = field(default_factory=Changes, compare=False)
    left_out: frozenset[str] = frozenset()
    remarks: tuple[str, ...] = field(default=(), compare=False)  # as they were printed
    merged_into: Callable[[Path], "Generated"] = field(kw_only=True, compare=False)

    @property
    def yaml(self) -> str:
        return "---\n".join(self.parts)

    @property
    def checks(self) -> tuple[Proposal, ...]:
        """As they are fitted today: all but the schema check, and none that a person added to the file."""
        return tuple(check for check in self.suite.checks if check.id not in self.left_out)

    @cached_property
    def written(self) -> tuple[ParsedCheck, ...]:
        """As the text has them, with those of a person."""
        return tuple(check for part in self.parts for check in parse_file(part).checks())

    @property
    def diff(self) -> str:
        """Against the file that it was merged into."""
        paths = part_paths(self.into or Path("checks.yml"))
        olds = (*self.before, *[""] * len(self.parts))
        return "".join(map(diff_of, olds, self.parts, paths))

    def without(self, checks: Collection[str]) -> "Generated":
        """Less the checks with these ids or names. They count as deleted, so they do not come back."""
        ids = {key: check.id for check in self.suite.checks for key in (check.id, check.name)}
        ids |= {key: check.id for check in self.written for key in (check.id, check.title)}
        if unknown := next((key for key in checks if key not in ids), None):
            raise InputError(f"There is no check {unknown}.{did_you_mean(unknown, ids)}")
        return self._less({ids[key] for key in checks})

    def _less(self, ids: Collection[str]) -> "Generated":
        parts = tuple(without_checks(part, ids) for part in self.parts) if ids else self.parts
        return replace(self, parts=parts, left_out=self.left_out.union(ids))

    def save(self, path: str | Path | None = None, force: bool = False) -> list[Path]:
        """Merges with a file that is there, unless `force`. Further parts go beside it, as `name.2.yml`."""
        if not (first := Path(path) if path else self.into):
            raise InputError("Give save() the path of a file.")
        texts = dict(zip(part_paths(first), self.parts, strict=False))
        if force or not first.is_file():
            save(texts, force)
        elif first == self.into:
            replace_unchanged(texts, dict(zip(texts, self.before, strict=False)))
        else:
            return self.merged_into(first)._less(self.left_out).save()
        return list(texts)

    def report(self) -> str:
        """A self-contained HTML page."""
        return report_page(replace(self.suite, checks=self.checks), self.remarks)

    def __repr__(self) -> str:
        return self.yaml

    def _repr_html_(self) -> str:
        return suite_fragment(replace(self.suite, checks=self.checks))
