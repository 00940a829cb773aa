"""What a checks file remembers of how it was made, so that regenerating it needs no options."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.formats.file import ChecksFile
from sodagen.formats.lock import Facts, Lock, Locked
from sodagen.formats.metric_data import as_data
from sodagen.rules.custom.rules import topic_of
from sodagen.settings.model import Settings
from sodagen.settings.project import from_project
from sodagen.sources.base import Source
from sodagen.sources.files import READING
from sodagen.table import Table

PERIOD = ("date_column", "grain", "kind")
# A change to one of these changes checks that are there.
SHAPING = (
    *("where", "period_filter", "timezone", "sensitivity", "exclude_dates", "quiet_dates", "language"),
    *("layer", "severities", "cutoffs", "country"),
)
REMEMBERED = (
    *(*PERIOD, *SHAPING, "delay", "data_source", "include_columns", "exclude_columns", "personal_columns"),
    *("include_families", "exclude_families", "rules", "thresholds", "templates", "apply", "totals"),
    *("public_columns", "segment_by", "measures", "references", "windows", "sample_rate", "max_scan_rows"),
    *("version_key", "version_columns", "updated_column", "retention", "freshness", "key"),
)


def remembered(files: Sequence[ChecksFile], given: Mapping[str, Any], ended: Collection[str] = ()) -> Lock:
    """One lock for a file's parts.

    A rule that was an option ends with its check or when it is among the `ended`, and starts afresh when it
    is given again.
    """
    facts = files[0].facts if files else None
    kept = (files[0].lock if files else None) or Lock()
    kept = kept.changed(**dict(facts or ()))
    checks = {id_: one for file in files if file.lock for id_, one in file.lock.checks.items()}
    present = {id_ for file in files for id_ in file.entries}
    checks = dict.fromkeys(present, Locked(status="yours")) | checks
    topics = {id_: one.topic or id_ for id_, one in checks.items()}
    stated = " ".join(topic for id_, topic in topics.items() if id_ in present)
    rules = [*kept.options.get("rules", ()), *given.get("rules", ())]
    deleted = {topic for rule in rules if (topic := _topic(rule)) not in stated}
    over = deleted.union(map(_topic, ended))
    return kept.changed(
        checks={
            id_: one for id_, one in checks.items() if not any(topic in topics[id_] for topic in deleted)
        },
        options=kept.options | {"rules": [r for r in kept.options.get("rules", ()) if _topic(r) not in over]},
    )


def with_types(kept: Lock, types: Mapping[str, str]) -> dict[str, Any]:
    """The options, to read a CSV file as `run` does, but that a column of text may turn out to be better."""
    return kept.options | {
        "column_types": {name: own for name, own in types.items() if own not in ("", "varchar")}
    }


def _topic(rule: Any) -> str:
    return topic_of(str(rule.get("rule") if isinstance(rule, dict) else rule).strip())


def with_period(settings: Settings, table: Table, kept: Facts) -> Settings:
    """People's own checks count on the file's periods, so those change only when somebody asks."""
    period = {name: kept.period[name] for name in PERIOD if name in kept.period}
    names = {column.name for column in table.columns}
    dated_by = str(period.get("date_column"))
    if (
        settings.period_filter
        or not (dated_by in names or names.issuperset(dated_by.split(",")))
        or any(
            (getattr(settings, name) or value).casefold() != value.casefold()
            for name, value in period.items()
        )
    ):
        return settings
    return settings.model_copy(update=period)


def lock_of(
    suite: Suite, source: Source, file: str | Path | None, given: Mapping[str, Any], kept: Lock
) -> Lock:
    """That of a new file, less its checks."""
    plan, settings, calendar = suite.plan, suite.settings, suite.plan.calendar
    period = {}
    if calendar:
        dated_by = ",".join(column.name for column in plan.date_columns)
        period = {"date_column": dated_by, "grain": calendar.grain.name, "kind": plan.kind}
    shaping = settings.model_dump(mode="json", include=set(SHAPING), exclude_defaults=True)
    return Lock(
        table=str(plan.scope.table),
        file=from_project(file, settings.project) if isinstance(file, Path) else file,
        engine=plan.dialect.name,
        period=period,
        calendar=as_data(calendar, plan.scope.table) if calendar and not calendar.own_filter else None,
        options=_options(settings, given, kept.options, source.learned),
        others=source.others,
        # With the columns that hold them, where they are fields.
        personal=sorted(
            suite.personal | {plan.scope.table.column(name).stored.name for name in suite.personal}
        ),
        tagged=sorted(suite.tagged),
        # A broken period must not make more of them usual, and newer data alone must make no diff.
        unreadable=kept.unreadable if kept.table else source.unreadable_shares,
        settings=shaping | ({"thin_history": True} if plan.thin else {}),
        rules=dict(suite.statements),
        answers=dict(suite.answers),
    )


def _options(
    settings: Settings, given: Mapping[str, Any], before: Mapping[str, Any], learned: Mapping[str, str]
) -> dict[str, Any]:
    """Those from `sodagen.yml` stay out, so that they end when they are deleted there."""
    asked = Settings.model_validate({name: value for name, value in given.items() if name in REMEMBERED})
    options = dict(before) | asked.model_dump(mode="json", exclude_unset=True)
    for name in (
        options.keys()
        & before.keys()
        & {"personal_columns", "public_columns", "rules", "references", "totals"}
    ):
        options[name] = [*before[name], *(item for item in options[name] if item not in before[name])]
    options |= learned
    # A file must be read in the same way wherever its checks run.
    options |= settings.model_dump(mode="json", include={*READING, "dataset"}, exclude_defaults=True)
    return {name: options[name] for name in sorted(options) if options[name] not in ("", [], {})}
