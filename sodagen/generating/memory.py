"""What a checks file remembers of how it was made, so that regenerating it needs no options."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sodagen.calibration.suite import Suite
from sodagen.formats.state import State, digest
from sodagen.rules.custom.rules import topic_of
from sodagen.settings.model import Settings
from sodagen.settings.project import from_project
from sodagen.sources.base import Source
from sodagen.sources.files import READING
from sodagen.table import Table

PERIOD = ("date_column", "grain", "kind")
# If one of these changes, no threshold is left as it was.
SHAPING = (
    *("where", "period_filter", "timezone", "sensitivity", "exclude_dates", "quiet_dates", "language"),
    *("layer", "severities", "cutoffs"),
)
REMEMBERED = (
    *(*PERIOD, *SHAPING, "delay", "data_source", "include_columns", "exclude_columns", "personal_columns"),
    *("include_families", "exclude_families", "rules", "thresholds", "templates", "apply", "totals"),
    *("public_columns", "segment_by", "measures", "references", "windows", "sample_rate", "max_scan_rows"),
    *("version_key", "version_columns", "updated_column", "retention", "freshness"),
)


def remembered(states: Sequence[State | None], labels: Iterable[str], given: Mapping[str, Any]) -> State:
    """A rule that was an option ends with its check, and starts afresh when it is given again.

    `states` are those of a file's parts, and `labels` the ids that its checks state.
    """
    kept, stated = (states[0] if states else None) or State(), " ".join(labels)
    rules = [*kept.options.get("rules", ()), *given.get("rules", ())]
    ended = {topic for rule in rules if (topic := _topic(rule)) not in stated}
    wrote = {id_: stamp for state in states if state for id_, stamp in state.wrote.items()}
    return kept.model_copy(
        update={
            "wrote": {id_: stamp for id_, stamp in wrote.items() if not any(topic in id_ for topic in ended)},
            "accepted": {id_: days for state in states if state for id_, days in state.accepted.items()},
            "options": kept.options
            | {"rules": [r for r in kept.options.get("rules", ()) if _topic(r) not in ended]},
        }
    )


def with_types(kept: State, types: Mapping[str, str]) -> dict[str, Any]:
    """The options, to read a CSV file as `run` does, but that a column of text may turn out to be better."""
    return kept.options | {
        "column_types": {name: own for name, own in types.items() if own not in ("", "varchar")}
    }


def _topic(rule: Any) -> str:
    return topic_of(str(rule.get("rule") if isinstance(rule, dict) else rule).strip())


def with_period(settings: Settings, table: Table, kept: State) -> Settings:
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


def state_of(
    suite: Suite, source: Source, file: str | Path | None, given: Mapping[str, Any], kept: State
) -> State:
    plan, settings, calendar = suite.plan, suite.settings, suite.plan.calendar
    period = {}
    if calendar:
        dated_by = ",".join(column.name for column in plan.date_columns)
        period = {"date_column": dated_by, "grain": calendar.grain.name, "kind": plan.kind}
    shaping = json.dumps(
        [period, plan.thin, settings.model_dump(mode="json", include=set(SHAPING))], sort_keys=True
    )
    return State(
        table=str(plan.scope.table),
        file=from_project(file, settings.project) if isinstance(file, Path) else file,
        engine=plan.dialect.name,
        period=period,
        options=_options(settings, given, kept.options, source.learned),
        others=source.others,
        # With the columns that hold them, where they are fields.
        personal=sorted(
            suite.personal | {plan.scope.table.column(name).stored.name for name in suite.personal}
        ),
        tagged=sorted(suite.tagged),
        unreadable=source.unreadable_shares,
        fit=digest(shaping),
        rules=dict(suite.statements),
        answers=dict(suite.answers),
        wrote=kept.wrote,
    )


def _options(
    settings: Settings, given: Mapping[str, Any], before: Mapping[str, Any], learned: Mapping[str, str]
) -> dict[str, Any]:
    """Those from `sodagen.yml` stay out, so that they end when they are deleted there."""
    asked = Settings.model_validate({name: value for name, value in given.items() if name in REMEMBERED})
    options = dict(before) | asked.model_dump(mode="json", exclude_unset=True)
    for name in (
        options.keys() & before.keys() & {"personal_columns", "public_columns", "rules", "references"}
    ):
        options[name] = [*before[name], *(item for item in options[name] if item not in before[name])]
    options |= learned
    # A file must be read in the same way wherever its checks run.
    options |= settings.model_dump(mode="json", include={*READING, "dataset"}, exclude_defaults=True)
    return {name: options[name] for name in sorted(options) if options[name] not in ("", [], {})}
