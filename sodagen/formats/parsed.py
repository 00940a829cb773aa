"""What one check in a file says, in the same terms for both Sodas."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import inf, nextafter
from typing import Any, Self

from sodagen.checks.check import Band, Limits
from sodagen.common.rounding import with_unit
from sodagen.formats.file import digest_of
from sodagen.formats.lock import Locked

NUMBER = r"(-?[\d.]+(?:[eE][-+]?\d+)?)"
LINE = re.compile(
    r"(?s)(?P<metric>\w+)(?:\((?P<columns>.*)\))?\s*(?P<threshold>(?:[<>=!]|between|not between).*)?"
)
NAMES = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|([^,\s]+)')
SECTION = re.compile(r"(?s)checks for (.+?)(?: \[(.*)\])?")
RULES = ("valid values", "valid regex", "valid min", "valid max", "missing values")
COUNTED = ("missing", "invalid", "duplicate")
# What a check demands if it may go without a threshold.
DEFAULT_LIMITS = {"row_count": Band(1)} | dict.fromkeys(
    (*COUNTED, "reference", "failed_rows", "failed rows"), Band(high=0)
)
CONTRACT_SIGNS = {
    "must_be": "=",
    "must_not_be": "!=",
    "must_be_less_than": "<",
    "must_be_less_than_or_equal": "<=",
    "must_be_greater_than": ">",
    "must_be_greater_than_or_equal": ">=",
}


@dataclass(frozen=True)
class ParsedCheck:
    """Values are text, as they stand in the file. What sodagen does not know of a check is passed over."""

    dataset: str
    kind: str = ""  # one of Soda's own, such as missing or avg; else the name of the check's SQL
    columns: tuple[str, ...] = ()
    name: str = ""
    label: str = ""  # SodaCL's metric name, or a contract's qualifier
    percent: bool = False
    rules: Mapping[str, Any] = field(default_factory=dict)  # under SodaCL's keys
    expression: str = ""
    query: str = ""
    violation: str = ""  # the condition of a `failed rows` check
    filter: str = ""  # the check's own
    section: str | None = None  # the name of SodaCL's dataset filter
    limits: Mapping[str, str] = field(default_factory=dict)  # for warn and fail, what is in order
    others: tuple[str, ...] = ()  # tables that one of Soda's own checks compares with
    types: Mapping[str, Any] = field(default_factory=dict)  # that SodaCL's schema check expects
    id: str = ""  # as the check states it; `SodaFile.checks` gives the others one
    variable: str = field(default="", compare=False)  # that holds its SQL
    keys: frozenset[str] = field(default=frozenset(), compare=False)
    locked: Locked | None = field(default=None, compare=False)  # while it measures what sodagen wrote

    @classmethod
    def in_sodacl(cls, item: Any, dataset: str, section: str | None) -> Self:
        line, keys = _line_and_keys(item)
        found = LINE.fullmatch(line.strip())
        metric = found["metric"] if found else line.strip()
        listed = found["columns"] if found else (re.findall(r"^values in \(?(.*?)\)? must", line) or [""])[0]
        columns = tuple("".join(name).replace('""', '"') for name in NAMES.findall(listed or ""))
        kind, _, unit = metric.rpartition("_")
        counted = kind in COUNTED and unit in ("count", "percent")
        limits = {"fail": found["threshold"].strip()} if found and found["threshold"] else {}
        limits |= {
            level: _passing(keys[level]) for level in ("warn", "fail") if isinstance(keys.get(level), str)
        }
        rules = {key: keys[key] for key in keys if key.startswith(("valid ", "missing values"))}
        for key in rules.keys() & {"valid values", "missing values"}:
            rules[key] = [str(value).replace("''", "'") for value in rules[key]]
        levels = [keys[level] for level in ("warn", "fail") if isinstance(keys.get(level), dict)]
        types = [level.get("when wrong column type") for level in levels]
        if metric == "schema":
            lists = ("when required column missing", "when wrong column type")
            named = (str(name) for level in levels for key in lists for name in level.get(key, ()))
            columns = tuple(dict.fromkeys(named))
        return cls(
            dataset,
            kind if counted else "reference" if line.startswith("values in") else metric,
            columns[:1] if metric in ("freshness", "percentile") else columns,
            _text(keys, "name") or line.strip(),
            metric,
            counted and unit == "percent",
            rules,
            _text(keys, f"{metric} expression"),
            _text(keys, f"{metric} query") or _text(keys, "fail query"),
            _text(keys, "fail condition"),
            _text(keys, "filter"),
            section,
            limits,
            tuple(name.strip('"`') for name in re.findall(r"(?:must (?:not )?exist in|same as) (\S+)", line)),
            next((found for found in types if isinstance(found, dict)), {}),
            _text(keys, "identity"),
            keys=frozenset(keys),
        )

    @classmethod
    def in_contract(cls, item: Any, dataset: str, column: Mapping[str, Any] | None = None) -> Self:
        kind, stated = _line_and_keys(item)
        keys = {key: value for key, value in (column or {}).items() if key not in ("name", "checks")} | stated
        threshold = keys["threshold"] if isinstance(keys.get("threshold"), dict) else {}
        both = (part for part in (threshold, threshold.get("additional")) if isinstance(part, dict))
        rules = {
            key.replace("_", " "): keys[key] for key in keys if key.startswith(("valid_", "missing_values"))
        }
        if isinstance(format_ := rules.pop("valid format", None), dict):
            rules["valid regex"] = format_.get("regex", "")
        own = [column.get("name", "")] if column else keys.get("columns") or [keys.get("column")]
        return cls(
            dataset,
            "reference" if "valid reference data" in rules else _text(keys, "function") or kind,
            tuple(name for name in own if isinstance(name, str)),
            _text(keys, "name"),
            _text(keys, "qualifier"),
            threshold.get("metric") == "percent",
            rules if kind in ("missing", "invalid") else {},
            _text(keys, "expression") if kind == "metric" else "",
            _text(keys, "query"),
            _text(keys, "expression") if kind == "failed_rows" else "",
            _text(keys, "filter"),
            "",
            {str(part.get("level", "fail")): words for part in both if (words := _contract_limit(part))},
            (str(other.get("dataset")).rpartition("/")[2],)
            if isinstance(other := keys.get("valid_reference_data"), dict)
            else (),
            keys=frozenset(stated),
        )

    @classmethod
    def with_limits(cls, warn: str | None, fail: str | None) -> Self:
        """One of which nothing else is known."""
        return cls("", limits={level: limit for level, limit in (("warn", warn), ("fail", fail)) if limit})

    def alarms(self, unit: str = "") -> dict[str, str]:
        """When it warns and fails, in words."""
        limits = {
            level: alarms_when(self.limits[level]) for level in ("warn", "fail") if level in self.limits
        }
        limits = limits or {level: band.outside() for level, band in self.bands.by_level.items()}
        return {
            level: with_unit(words.removesuffix("%"), unit) if unit else words
            for level, words in limits.items()
        }

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        """SQL that is nothing but a variable is that variable's."""
        found = re.fullmatch(r"\$\{\s*(?:var\.)?(\w+)\s*\}\s*", self.expression or self.query)
        if not found or not (text := variables.get(found[1])):
            return self
        expression, query = (text, "") if self.expression else ("", text)
        return replace(self, expression=expression, query=query, variable=found[1])

    @property
    def title(self) -> str:
        return self.name or f"{self.kind} {', '.join(self.columns)} {self.label}".strip().replace("  ", " ")

    @property
    def sql(self) -> str:
        return self.expression or self.query or self.violation

    @property
    def digest(self) -> str:
        """Of what it measures."""
        texts = {key: getattr(self, key) for key in ("expression", "query", "violation", "filter")}
        own = [self.kind, self.columns, self.percent, dict(self.rules), self.others]
        return _digest_of_sql(**texts) if self.sql else digest_of([*own, texts])

    def is_written(self, key: str, text: str) -> bool:
        """Whether that is its `query` or `expression`, however it is laid out."""
        return digest_of(getattr(self, key)) == digest_of(text)

    @property
    def plain_limits(self) -> Limits | None:
        """None unless they would be printed as they stand."""
        is_open = self.kind != "row_count" and any(re.match("[<>][^=]", one) for one in self.limits.values())
        return None if is_open or self.limits.keys() - self.bands.by_level.keys() else self.bands

    @property
    def bands(self) -> Limits:
        return Limits(self.band("warn"), self.band("fail"))

    def band(self, level: str) -> Band | None:
        """None where the limit is no plain range. An end that is itself out of order is moved a little."""
        if level == "fail" and not self.limits:
            return DEFAULT_LIMITS.get(self.kind) if self.section == "" or self.kind == "failed rows" else None
        words = self.limits.get(level, "").replace("%", "").strip()
        with suppress(ValueError):
            if both := re.fullmatch(f"between {NUMBER} and {NUMBER}", words):
                return Band(float(both[1]), float(both[2]))
            if one := re.fullmatch(f"(=|<=|>=|>|<) ?{NUMBER}", words):
                value = float(one[2])
                return {
                    "=": Band(value or None, value),
                    "<=": Band(high=value),
                    ">=": Band(value),
                    ">": Band(value + 1 if self.kind == "row_count" else nextafter(value, inf)),
                    "<": Band(high=nextafter(value, -inf)),
                }[one[1]]
        return None


@lru_cache(10_000)  # each merge and each run asks for it several times
def _digest_of_sql(**texts: str) -> str:
    return digest_of([texts])


def alarms_when(limit: str) -> str:
    """From what is in order, as the file words it."""
    sign, _, rest = limit.partition(" ")
    words = {"<=": "above", ">=": "below", "<": "from", ">": "at or below", "between": "outside"}
    if limit == "= 0":
        return "above 0"
    return (
        f"{words[sign]} {rest.replace(' and ', ' to ')}"
        if sign in words
        else f"unless {limit.replace('= ', 'it is ') if sign == '=' else limit}"
    )


def _line_and_keys(item: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(item, dict) and item:
        line, keys = next(iter(item.items()))
        return line, keys if isinstance(keys, dict) else {}
    return item if isinstance(item, str) else "", {}


def _text(keys: Mapping[str, Any], key: str) -> str:
    return value if isinstance(value := keys.get(key), str) else ""


def _passing(alarm: str) -> str:
    """SodaCL's `warn` and `fail` state what is wrong."""
    words = alarm.removeprefix("when").strip()
    opposite = {
        "not between": "between",
        "between": "not between",
        ">=": "<",
        "<=": ">",
        "!=": "=",
        ">": "<=",
        "<": ">=",
        "=": "!=",
    }
    if words == "> 0":
        return "= 0"
    sign = next((sign for sign in opposite if words.startswith(sign)), "")
    return f"{opposite.get(sign, 'not')} {words.removeprefix(sign).strip()}"


def _contract_limit(threshold: Mapping[str, Any]) -> str:
    for key, words in (("must_be_between", "between"), ("must_be_not_between", "not between")):
        if isinstance(ends := threshold.get(key), dict):
            return f"{words} {' and '.join(str(ends[end]) for end in sorted(ends))}"
    return next((f"{sign} {threshold[key]}" for key, sign in CONTRACT_SIGNS.items() if key in threshold), "")
