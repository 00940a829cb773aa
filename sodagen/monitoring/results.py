"""What running checks found, as text, JSON and JUnit."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any, Literal, TypeAlias
from xml.etree import ElementTree

from sodagen.common.rounding import readable
from sodagen.common.text import as_plain_text

# A check is skipped when another result says why it could not run.
Outcome: TypeAlias = Literal["pass", "warn", "fail", "error", "skipped", "not applicable"]
PROBLEMS = ("error", "fail", "warn")  # worst first
EXIT_CODES = {"error": 3, "fail": 1}
RUNNING = "The checks can run"  # the name under which a whole scan's error is told
NOT_EVALUATED = "It was not evaluated: its metric has no value. Is its column empty?"
UNKNOWN_SOURCE = "unknown"  # of a checks file that cannot be read
MOST_SHOWN = 50


def _worst(outcomes: Collection[str]) -> str:
    return next((level for level in PROBLEMS if level in outcomes), "pass")


@dataclass(frozen=True)
class Result:
    name: str
    outcome: Outcome
    column: str | None = None
    value: float | None = None
    warn_limit: str | None = None  # what is in order, such as `between 1 and 5`
    fail_limit: str | None = None
    detail: str | None = None
    query: str | None = None  # that finds the rows
    id: str = ""  # the check's, by which its incidents go
    unit: str = ""  # of the value and the limits, where it is known

    def __post_init__(self) -> None:
        # What Soda makes of a `for each` section has nothing but a name.
        object.__setattr__(self, "id", self.id or self.name)

    def __str__(self) -> str:
        return self.in_words()

    def in_words(self, rows: int | None = None) -> str:
        """`rows` is the number in the period."""
        unit = self.unit if self.unit.startswith("%") else f" {self.unit}".rstrip()
        value = (
            ""
            if self.value is None
            else f"{readable(self.value)}{unit}"
            if unit
            else f"Value {readable(self.value)}"
        )
        if self.unit == "rows" and rows and self.value is not None and self.value < rows:
            value = f"{readable(self.value)} of {rows:,} rows"
        limits = (
            {"fails": self.fail_limit, "warns": self.warn_limit} if self.outcome in ("warn", "fail") else {}
        )
        when = ", ".join(f"{verb} {_outside(limit)}" for verb, limit in limits.items() if limit)
        sentences = (self.name, value, when[:1].upper() + when[1:])
        return as_plain_text("".join(f"{one}. " for one in sentences if one) + (self.detail or ""))


def _outside(limit: str) -> str:
    sign, _, rest = limit.partition(" ")
    words = {"<=": "above", ">=": "below", "<": "from", ">": "at or below", "between": "outside"}
    if limit == "= 0":
        return "above 0"
    return f"{words[sign]} {rest.replace(' and ', ' to ')}" if sign in words else f"unless {limit}"


@dataclass(frozen=True)
class Report:
    """One file's results for one period."""

    file: str
    source: str
    table: str
    period: date | None  # None for a table that is checked whole
    results: tuple[Result, ...] = ()
    rows: int | None = None
    fingerprint: str | None = None  # of the rows and the file, to tell whether either has changed
    data: str = ""  # the file or table that was checked in place of the checks' own
    accept_command: str = ""

    @property
    def outcome(self) -> str:
        return _worst({result.outcome for result in self.results})

    @property
    def problems(self) -> list[Result]:
        return [result for level in PROBLEMS for result in self.results if result.outcome == level]

    @property
    def title(self) -> str:
        return as_plain_text(f"{self.table}, {self.period}" if self.period else self.table)

    def lines(self) -> Iterator[str]:
        counts = Counter(result.outcome for result in self.results)
        yield (
            f"{self.title} ({self.file}): "
            f"{', '.join(f'{n:,} {outcome}' for outcome, n in sorted(counts.items()))}"
        )
        for problem in self.problems[:MOST_SHOWN]:
            yield f"  {problem.outcome.upper():5} {problem.in_words(self.rows)}"
            if problem.query:
                yield f"        {problem.query}"
        if len(self.problems) > MOST_SHOWN:
            yield f"  and {len(self.problems) - MOST_SHOWN:,} more, which --json lists"
        if self.accept_command and {problem.outcome for problem in self.problems} & {"warn", "fail"}:
            yield f"  If this was fine: {self.accept_command}"


@dataclass(frozen=True, repr=False)
class Run:
    reports: tuple[Report, ...]
    undelivered: tuple[str, ...] = ()  # alerts, and why

    @property
    def outcome(self) -> str:
        return _worst({report.outcome for report in self.reports})

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.outcome, 0)

    def to_dict(self) -> dict[str, Any]:
        reports = [
            {
                "file": report.file,
                "table": report.table,
                "period": report.period and report.period.isoformat(),
                "rows": report.rows,
                "outcome": report.outcome,
                "results": [asdict(result) for result in report.results],
            }
            for report in self.reports
        ]
        return {"outcome": self.outcome, "reports": reports, "undelivered": list(self.undelivered)}

    def to_junit(self) -> str:
        """A warning is a pass with a note, as it blocks nothing."""
        tags = {
            "fail": "failure",
            "error": "error",
            "skipped": "skipped",
            "not applicable": "skipped",
            "warn": "system-out",
        }
        root = ElementTree.Element("testsuites")
        for report in self.reports:
            counts = Counter(tags.get(result.outcome) for result in report.results)
            totals = {
                "tests": len(report.results),
                "failures": counts["failure"],
                "errors": counts["error"],
                "skipped": counts["skipped"],
            }
            suite = ElementTree.SubElement(
                root, "testsuite", {k: str(n) for k, n in totals.items()}, name=report.title
            )
            for result in report.results:
                case = ElementTree.SubElement(
                    suite, "testcase", name=as_plain_text(result.name), classname=report.title
                )
                if tag := tags.get(result.outcome):
                    note = ElementTree.SubElement(
                        case, tag, {} if result.outcome == "warn" else {"message": str(result)}
                    )
                    note.text = f"{result.outcome}: {result}\n{as_plain_text(result.query or '')}".strip()
        ElementTree.indent(root)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'

    def __repr__(self) -> str:
        return (
            "\n".join(line for report in self.reports for line in report.lines()) or "No new data to check."
        )
