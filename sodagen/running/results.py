"""What running checks found, as text, JSON and JUnit."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any, Literal, TypeAlias
from xml.etree import ElementTree

from sodagen.checks.traits import Link
from sodagen.common.rounding import readable, with_unit
from sodagen.common.text import as_plain_text, joined
from sodagen.formats.parsed import alarms_when

# A check is skipped when another result says why it could not run.
Outcome: TypeAlias = Literal["pass", "warn", "fail", "error", "skipped", "not applicable"]
PROBLEMS = ("error", "fail", "warn")  # worst first
EXIT_CODES = {"error": 3, "fail": 1}
RUNNING = "The checks can run"  # the name under which a whole scan's error is told
PAST, PAST_NAME = "past", "Earlier periods have not changed"
SIZE = "size_in_bytes"
FROM_THE_STORE = (PAST, SIZE)  # results that no file has a check for
NOT_EVALUATED = "It was not evaluated: its metric has no value. Is its column empty?"
UNKNOWN_SOURCE = "unknown"  # of a checks file that cannot be read
MOST_SHOWN, MOST_ALSO = 50, 8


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
    figures: str | None = None  # the real figure, the usual one and the limits, in the data's own units
    explanation: str | None = None  # what broke, where and since when
    place: dict[str, list[str]] | None = None  # the columns and values in which it gathers
    since: str | None = None  # the period since which it has alarmed, if that is an earlier one
    cause: str | None = None  # the id of the most telling alarm of the same fault, which may be its own
    formerly: str = ""  # the check's id in an earlier release, which an open incident may still go by

    def __post_init__(self) -> None:
        # What Soda makes of a `for each` section has nothing but a name.
        object.__setattr__(self, "id", self.id or self.name)

    def __str__(self) -> str:
        return self.in_words()

    def in_words(self, rows: int | None = None) -> str:
        return as_plain_text(f"{self.name}. {self.findings(rows)}".rstrip())

    def findings(self, rows: int | None) -> str:
        """`rows` is the number in the period."""
        value = "" if self.value is None else with_unit(readable(self.value), self.unit)
        value = value if self.unit or not value else f"Value {value}"
        if self.unit == "rows" and rows and self.value is not None and self.value < rows:
            value = f"{readable(self.value)} of {rows:,} rows"
            if self.value and self.outcome in ("warn", "fail"):
                value += " breaks it" if self.value == 1 else " break it"
        limits = (
            {"fail": self.fail_limit, "warn": self.warn_limit} if self.outcome in ("warn", "fail") else {}
        )
        return joined(self.figures or joined(value and f"{value}.", limits_in_words(limits)), self.detail)


def limits_in_words(limits: Mapping[str, str | None]) -> str:
    when = ", ".join(f"{level}s {alarms_when(limit)}" for level, limit in limits.items() if limit)
    return f"{when[0].upper()}{when[1:]}." if when else ""


def in_brief(cause: Sequence[Result], rows: int | None) -> str:
    """A fault's alarms on one line."""
    lead, *others = cause
    more = f"{len(others):,} more {'check alarms' if len(others) == 1 else 'checks alarm'} with it."
    return joined(lead.outcome.upper(), lead.in_words(rows), lead.explanation, more if others else None)


@dataclass(frozen=True)
class Context:
    """What the store needs to know of a report's checks, which go by their ids."""

    end: date | None = None  # of the period
    echoes: Mapping[str, date] = field(default_factory=dict)  # the earliest lost load that may set each off
    of_the_load: frozenset[str] = frozenset()  # those whose fault may reach any column
    across: Mapping[str, Link] = field(default_factory=dict)  # those that hold the table against another
    links: tuple[Link, ...] = ()
    about: Mapping[str, Any] = field(default_factory=dict)  # for the status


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
    note: str | None = None  # on what was asked, such as a date that had no effect
    context: Context = field(default_factory=Context, repr=False, compare=False)
    doubtful: frozenset[str] = frozenset()  # the ids of checks against earlier periods, if those have changed

    @property
    def outcome(self) -> str:
        return _worst({result.outcome for result in self.results})

    @property
    def problems(self) -> list[Result]:
        return [result for level in PROBLEMS for result in self.results if result.outcome == level]

    @property
    def causes(self) -> list[list[Result]]:
        """The problems by their fault, the worst first, and in each the most telling first."""
        found: dict[str, list[Result]] = {}
        for problem in self.problems:
            found.setdefault(problem.cause or problem.id, []).append(problem)
        return [sorted(own, key=lambda one: one.id != lead) for lead, own in found.items()]

    @property
    def title(self) -> str:
        return as_plain_text(f"{self.table}, {self.period}" if self.period else self.table)

    def lines(self) -> Iterator[str]:
        counts = Counter(result.outcome for result in self.results)
        yield (
            f"{self.title} ({self.file}): "
            f"{', '.join(f'{n:,} {outcome}' for outcome, n in sorted(counts.items()))}"
        )
        if self.note:
            yield f"  {self.note}"
        yield from self.problem_lines()
        alarms = {problem.id for problem in self.problems if problem.outcome != "error"}
        if self.accept_command and alarms.difference(FROM_THE_STORE):
            yield f"  If this was fine: {self.accept_command}"
        if self.accept_command and PAST in alarms:
            yield f"  If those changes are right: {self.accept_command} --check {PAST}"

    def problem_lines(self) -> Iterator[str]:
        for lead, *others in self.causes[:MOST_SHOWN]:
            yield f"  {lead.outcome.upper():5} {lead.in_words(self.rows)}"
            yield from (f"        {line}" for line in (lead.explanation, lead.query) if line)
            for one in others[:MOST_ALSO]:
                yield f"        Also {one.outcome.upper()}  {one.in_words(self.rows)}"
                if one.place and one.place != lead.place and one.outcome == "fail":
                    yield f"             {one.explanation}"
            if len(others) > MOST_ALSO:
                yield f"        and {len(others) - MOST_ALSO:,} more of the same cause, which --json lists"
        if len(self.causes) > MOST_SHOWN:
            yield f"  and {len(self.causes) - MOST_SHOWN:,} more, which --json lists"


@dataclass(frozen=True, repr=False)
class Run:
    reports: tuple[Report, ...]
    undelivered: tuple[str, ...] = ()  # alerts, and why
    store_error: str | None = None  # why the results are not all in the store

    @property
    def outcome(self) -> str:
        return _worst({report.outcome for report in self.reports})

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get("error" if self.store_error else self.outcome, 0)

    def to_dict(self) -> dict[str, Any]:
        reports = [
            {
                "file": report.file,
                "table": report.table,
                "period": report.period and str(report.period),
                "rows": report.rows,
                "outcome": report.outcome,
                "note": report.note,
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
                    query = as_plain_text(result.query or "")
                    note.text = joined(f"{result.outcome}: {result}", result.explanation, query, by="\n")
            if report.note:
                ElementTree.SubElement(suite, "system-out").text = report.note
        ElementTree.indent(root)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'

    def __repr__(self) -> str:
        return (
            "\n".join(line for report in self.reports for line in report.lines()) or "No new data to check."
        )
