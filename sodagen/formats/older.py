"""Files of 0.2.0 and 0.3.0, which kept their state in `#:` comments. They are read as a file and its lock."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml
from pydantic import ValidationError

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Origin
from sodagen.checks.ids import plain_ids
from sodagen.common.text import digest
from sodagen.common.yaml_text import value_of
from sodagen.errors import InputError
from sodagen.formats.document import Document
from sodagen.formats.file import SCHEMA_ID, ChecksFile, FileEntry, type_id
from sodagen.formats.lock import Lock, Locked, problem_in
from sodagen.formats.metric_data import as_data
from sodagen.formats.rewriting import File
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import Context
from sodagen.formats.yaml_lines import LINE, indent_of, is_comment

LAST_FORMAT = 2
KEYS = (
    *("table", "file", "engine", "period", "options", "others", "personal", "tagged", "unreadable"),
    *("rules", "answers"),
)
STATE = re.compile(rf"[ \t]*#: ({'|'.join(KEYS)}|fit|apart|accepted|wrote|format|sodagen)\b ?(.*?)\s*")
NOTE = re.compile(
    r"(?m)^(?P<head> *(?:(?:identity: \w*\.|qualifier: )(?P<id>\w+)|- (?P<label>\w+)(?: [<>=b][^#:\n]*)?:))"
    r" +#: (?P<stamp>[\w-]+)(?: accepted=(?P<accepted>[\w,:-]*))?(?: (?P<sql>\w+)=(?P<metric>[^#\r\n]*\)))?"
    r"(?=[ \t]*(?:#|\r?$))"
)
EXPORT_STATE = re.compile(r" *#:(\w+): (.*?)\s*")
EXPORT_NOTE = re.compile(
    r"(?P<head> *- .*?) +#: (?P<key>\w+)\.(?P<id>\w+)(?: (?P<stamp>[\w-]+)(?: (?P<check>.*?))?)?(?P<end>\s*)"
)
EXPORT_LIMITS = re.compile(r"^((warn|fail)=[-\d.~]* )*")
# For each name in a note: the name in a lock, and the fields that a note gives by their place.
NAMES = """
    Relative against_earlier metric lags usual; SameAsBefore copy_of_previous columns;
    RecentRows recent_rows length; Trend trend length; Seen repeated_keys recurring;
    SeenShare repeated_keys_percent recurring; Repeated duplicated_percent columns;
    Lagged judged_late metric lag usual; Exemption exemption; SkipWhen with_exemption metric exemption usual;
    LostMembers lost_segments segment lookback; Changed changed_by_segment segment lookback value;
    Fallen fallen_by_segment segment lookback value; Unchanged unchanged_by_segment segment lookback value;
    MemberRows rows_by_segment segment lookback lags; MemberLevel level_by_segment segment lookback lags;
    MemberShare share_by_segment segment lookback lags; Rows rows; Matching matching_rows condition;
    HasValue rows_with_value value among; Missing missing value; Invalid invalid value;
    Duplicates duplicates columns; Percent percent metric; Orphans orphans orphaned;
    Undated undated_rows lost; Disagreement gap_between_totals total other other_total;
    Templated template template column; LostPeriods lost_periods calendar lookback kept since;
    BrokenByUpdate broken_by_update calendar updated lookback rules; Age age delay days; Mean average value;
    Total total value; Span span value; Lowest lowest value; Highest highest value;
    AverageLength average_length value; DistinctCount distinct_count value; ExtraValues extra_values value;
    MostFrequent most_frequent value; Stuck stuck_columns columns; Holes holes value;
    Conflicts conflicts value key; HoursToEnd hours_to_end clock grain;
    CurrentRows current_versions versions; Overlaps version_overlaps versions; Gaps version_gaps versions;
    WrongFlag wrong_current_flag versions flag; Versions versions key start end;
    Spelling date_format written; Hour hour; Day day; Week week; Month month;
    Recurring recurring value lookback; Orphaned reference columns keys; BusinessDate business_date columns;
    Moment date_with_time column dated_by; Calendar calendar grain business_date; Scope scope table calendar;
    Table table name columns; Raw raw_sql text; Presence is_filled column; AsNumber as_number column;
    Length array_length column; UnixTime unix_time column per_second; Field json_field column path kind
"""
KINDS = {name: rest for name, *rest in map(str.split, NAMES.split(";"))}
SQL_KINDS = {
    **{"Sql": "sql", "Native": "engine_sql", "Scan": "scan"},
    **{"Additive": "additive_sql", "Average": "average_sql", "TopCount": "top_count_sql"},
}


def is_converted(file: ChecksFile) -> bool:
    """Whether it has been read from an older format, and not regenerated since."""
    return bool(file.lock and file.lock.is_from_notes)


def converted(file: SodaFile) -> SodaFile:
    """A suite or a contract. It is returned as it is if it has no state."""
    lines = LINE.findall(file.text + "\n")
    state = _state([own.groups() for line in lines if (own := STATE.fullmatch(line))], file.name)
    if not state:
        return file
    stamps, accepted, metrics = state.pop("wrote"), state.pop("accepted", {}), {}
    for found in reversed(list(NOTE.finditer(file.text))):
        if (id_ := found["id"] or found["label"]) in stamps:
            stamps[id_], metrics[id_] = found["stamp"], (found["sql"], found["metric"])
            accepted |= {id_: found["accepted"].split(",")} if found["accepted"] else {}
    text = _joined([line for line in lines if not STATE.fullmatch(line)])
    ids = (id_ for id_ in stamps if "/" not in id_ and not id_.endswith("__type"))
    lock = _lock(state, file.name).changed(checks=dict.fromkeys(ids, Locked(status="deleted")))
    file = file.changed(NOTE.sub(r"\g<head>", text), lock)

    sqls, checks = {check.id: check.sql for check in file.checks()}, dict(lock.checks)
    for id_ in checks.keys() & file.entries.keys():
        entry, (sql_digest, note) = file.entries[id_], metrics.get(id_, ("", ""))
        checks[id_] = _locked(
            file, entry, stamps[id_], _stamp(file, entry) == stamps[id_].partition("-")[0], note
        )
        # A note still holds while a person has not changed the SQL.
        if note and sql_digest == digest(" ".join((note, *sqls[id_].split())), 4):
            checks[id_] = checks[id_].model_copy(update={"digest": entry.digest})
    for id_, periods in accepted.items():
        checks[id_] = checks.get(id_, Locked(status="yours")).model_copy(update={"accepted": tuple(periods)})
    frame = {
        id_: entry.digest if _stamp(file, entry) in stamps.values() else ""
        for id_, entry in file.frame.items()
    }
    frame = {SCHEMA_ID: ""} | frame if "file/schema" in stamps else frame
    header = _comment(file.document, range(len(file.document.lines)), stamps.get("file/header", ""))
    return file.changed(
        file.text, lock.changed(checks=checks, frame=frame, header=[header] if header else [])
    )


def locks_in(document: Document) -> dict[str, Lock]:
    """By key, the tables of a dbt or ODCS file. They say nothing of their checks yet."""
    return {key: _lock(_export_state(document, key), document.name) for key in _export_lines(document)}


def converted_export(file: File, key: str) -> File:
    """One table of a dbt or ODCS file. The notes of the others stay."""
    document, notes = file.document, dict[str, list[tuple[int, re.Match[str]]]]()
    lines, own = list(document.lines), _export_lines(document).get(key, {})
    for number, line in enumerate(lines):
        if "#:" in line and (note := EXPORT_NOTE.fullmatch(line)) and note["key"] == key:
            notes.setdefault(note["id"], []).append((number, note))
            lines[number] = note["head"] + note["end"]
    if not own:
        return file
    state = _export_state(document, key)
    ids, lock = state["wrote"].keys() | notes.keys(), _lock(state, file.name)
    mark = file.text[: len(file.text) - len(file.text.removeprefix("\ufeff"))]
    file = file.changed(
        mark + _joined([line for number, line in enumerate(lines) if number not in own]), lock
    )

    checks, frame = {}, {}
    for id_ in ids:
        _, first = notes.get(id_, [(0, None)])[0]
        stamp, said = (first["stamp"] or "", first["check"] or "") if first else ("", "")
        is_untouched = bool(first) and _export_stamp(document, notes[id_], said) == stamp.partition("-")[0]
        if id_.endswith("__type"):
            frame[type_id(id_.removesuffix("__type"))] = ""
        elif id_ in (SCHEMA_ID, "period_start", "period_rows"):
            frame[id_] = file.frame[id_].digest if is_untouched and id_ in file.frame else ""
        elif id_ in file.entries:
            metric = EXPORT_LIMITS.sub("", said)
            checks[id_] = _locked(file, file.entries[id_], stamp, is_untouched, metric)
        else:
            checks[id_] = Locked(status="deleted")
    return file.changed(file.text, lock.changed(checks=checks, frame=frame))


def with_new_ids(file: File, suite: Suite, settings: Mapping[str, Any], given: Mapping[str, Any]) -> File:
    """What only a fresh fit tells: each check's topic, and so its id of today. `settings` shaped that fit."""
    assert file.lock
    fitted = {
        check.key: check
        for check in (*(one.check for one in suite.calibration.candidates.values()), *suite.checks)
    }
    ids = plain_ids(fitted.values(), {check.key: check.id for check in suite.checks})
    checks, table = {}, suite.plan.scope.table
    for old_id, locked in file.lock.checks.items():
        more: dict[str, Any] = {}
        if (check := fitted.get(old_id)) and locked.status != "yours":
            more = {key: getattr(check, key) for key in ("columns", "topic", "family")}
            more["origin"] = Origin.MODEL if locked.origin is Origin.MODEL else check.origin
            # Format 1 had no notes of metrics.
            if (
                not locked.metric
                and isinstance(file, SodaFile)
                and file.has_sql_of(old_id, check, Context.of(suite))
            ):
                more["metric"] = as_data(check.metric, table)
        id_ = ids[old_id] if more else old_id
        checks[id_] = locked.model_copy(update=more | ({"formerly": old_id} if id_ != old_id else {}))
    # Only a digest of the settings was kept, but the options that are given anew show what has changed.
    before = {
        name: file.lock.options.get(name) if name in given else value for name, value in settings.items()
    }
    before = {name: value for name, value in before.items() if value}
    return file.changed(file.text, file.lock.changed(checks=checks, settings=before))


def _joined(lines: Sequence[str]) -> str:
    """Less the empty lines that stood before the state."""
    text = "".join(lines)
    return text.rstrip() + ("\r\n" if "\r\n" in text else "\n")


def _state(lines: Sequence[Sequence[str]], name: str) -> dict[str, Any] | None:
    versions = [rest for key, rest in lines if key == "format"]
    if not versions and not any(key == "wrote" for key, _ in lines):
        return None
    values: dict[str, Any] = {"wrote": {}}
    try:
        if versions and int(versions[0]) > LAST_FORMAT:
            raise ValueError
        for key, rest in lines:
            if key == "wrote":
                prefix, *entries = rest.split()
                pairs = (f"{prefix.strip('*')}{entry}".partition("=") for entry in entries)
                values[key] |= {id_: stamp for id_, _, stamp in pairs}
            elif key in (*KEYS, "apart", "accepted"):
                value = json.loads(rest)
                values[key] = values.get(key, {}) | value if isinstance(value, dict) else value
        values["accepted"] = {id_: list(map(str, days)) for id_, days in values.get("accepted", {}).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise _damaged(name) from None
    return values


def _damaged(name: str, cause: str = "") -> InputError:
    return InputError(
        f"The `#:` lines at the end of {name} are damaged{cause}. Restore them from git, "
        "or delete them all: every check in the file then counts as yours."
    )


def _lock(state: Mapping[str, Any], name: str) -> Lock:
    # Format 1 did not state the engine, but a file's is known.
    from_file = state.get("file") or "." not in str(state.get("table"))
    fields = {
        "engine": "duckdb" if from_file else "",
        "own_filter": state.get("apart", False),
        "is_from_notes": True,
    }
    try:
        return Lock.model_validate(fields | {key: state[key] for key in KEYS if key in state})
    except ValidationError as error:
        raise _damaged(name, f": {problem_in(error)}") from None


def _export_lines(document: Document) -> dict[str, dict[int, str]]:
    """For each table of the file, by line number."""
    found: dict[str, dict[int, str]] = {}
    for number, line in enumerate(document.lines):
        if own := EXPORT_STATE.fullmatch(line):
            found.setdefault(own[1], {})[number] = own[2]
    return found


def _export_state(document: Document, key: str) -> dict[str, Any]:
    lines = [line.partition(" ")[::2] for line in _export_lines(document)[key].values()]
    if not (state := _state(lines, document.name)):
        raise _damaged(document.name)
    return state


def _locked(file: ChecksFile, entry: FileEntry, stamp: str, is_untouched: bool, note: str) -> Locked:
    """A stamp does not tell which field a person has changed, so an edited check gets none of ours."""
    if not (is_untouched and entry.limits):
        return Locked(metric=_metric(note))
    evidence = _comment(file.document, file.document.comments_above(entry.spots[0]), stamp.partition("-")[2])
    origin = Origin.MODEL if "Shaped by the model" in evidence else Origin.RULES
    fields = {"warn": entry.limits.warn, "fail": entry.limits.fail, "evidence": evidence, "origin": origin}
    return Locked.model_validate(
        fields | {"name": entry.name, "metric": _metric(note), "digest": entry.digest}
    )


def _comment(document: Document, among: range, known: str) -> str:
    """`known` is five letters of its digest, and its number of lines."""
    count = int(known[5:]) if known[5:].isdigit() else 0
    for first in (n for n in among if count and is_comment(document.lines[n])):
        lines = [line.strip() for line in document.lines[first : first + count]]
        if digest(" ".join(lines), 5) == known[:5]:
            return " ".join(line.removeprefix("#").strip() for line in lines)
    return ""


def _stamp(file: SodaFile, entry: FileEntry) -> str:
    """Of what a block of a suite or a contract says. A comment or an anchor inside it was an edit too."""
    if not entry.spots:
        return ""
    spot, document = entry.spots[0], file.document
    text, value = document.text_of(spot), value_of(spot.node, file.name)
    key = (
        "-" if text.lstrip().startswith("- ") and entry.place[-1:] != ("data_type",) else str(entry.place[-1])
    )
    if key == "where":
        key, value = str(entry.place[0]), {key: value}
    content = json.dumps(value, ensure_ascii=False)
    marks = sum(text.count(mark) - content.count(mark) for mark in "#&")
    column = getattr(entry.place[1], "name", "") if entry.place[0] == "columns" else ""
    return digest(json.dumps([column, key, content, marks]))


def _export_stamp(document: Document, notes: Sequence[tuple[int, re.Match[str]]], check: str) -> str:
    lines, said = list[str](), []
    for number, note in notes:
        end = document.end_of(number, indent := indent_of(note["head"]))
        lines += [line[indent:].rstrip("\r\n") for line in (note["head"], *document.lines[number + 1 : end])]
    with suppress(yaml.YAMLError):
        events = list(yaml.parse("\n".join(lines), yaml.CBaseLoader))
        said = [(type(one).__name__, getattr(one, "anchor", ""), getattr(one, "value", "")) for one in events]
    return digest(repr((said, "".join(lines).count("#"), check)))


def _metric(note: str | None) -> dict[str, Any] | None:
    """From text such as `Percent(MostFrequent(amount), of=amount)`."""
    try:
        found = _data(ast.parse(note or "", mode="eval").body)
    except (SyntaxError, ValueError, TypeError, LookupError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _data(node: ast.expr) -> Any:
    match node:
        case ast.Name(name):
            return {"column": name}
        case ast.List(items):
            return list(map(_data, items))
        case ast.Call(ast.Name(name), arguments, keywords):
            parts = list(map(_data, arguments))
            if name.islower():
                return {"is": "function", "function": name, "parts": parts}
            if name in ("Column", "Date"):
                return dict(zip((name.lower(), "type"), parts, strict=False))
            if name in SQL_KINDS:
                return {"is": SQL_KINDS[name], "template": parts[0], "parts": parts[1:]}
            kind, *fields = KINDS[name]
            named = {str(keyword.arg): _data(keyword.value) for keyword in keywords}
            if days := [*named.pop("month_days", ()), *range(-named.pop("month_end", 0), 0)]:
                named["kinds"] = [{"is": "day_kind", "day": day} for day in days]
            return {"is": kind, **dict(zip(fields, parts, strict=True)), **named}
    return ast.literal_eval(node)
