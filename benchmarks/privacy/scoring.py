"""Makes each table of a set, and looks for its personal values in all that sodagen writes about it."""

import html
import json
import random
import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

import polars as pl

import sodagen
from sodagen.common.progress import quiet

DAYS, ROWS, START = 60, 100, datetime(2025, 1, 6)
TYPES = {"text": str, "integer": int, "number": float, "date": date.fromisoformat}
SHORTEST_SOUGHT = 5  # ASCII characters. Shorter values, such as 42 or A, stand in any output by chance


@dataclass(frozen=True)
class Score:
    table: str
    column: str
    personal: bool
    hidden: bool
    shown: list[str]  # its values that were found

    @property
    def is_wrong(self):
        """A personal column that is not hidden leaks its range, even where no value is found."""
        return not self.hidden or bool(self.shown) if self.personal else self.hidden


def read_set(name):
    path = Path(name) if name.endswith(".json") else Path(__file__).with_name(f"{name}.json")
    return json.loads(path.read_text(encoding="utf-8"))


def frame_for(table):
    rng, columns = random.Random(0), {column["name"]: column for column in table["columns"]}
    days = [day for day in range(DAYS) for _ in range(ROWS + rng.randint(-5, 5))]
    drawn = {name: [rng.randrange(len(c["values"])) for _ in days] for name, c in columns.items()}

    def places(column):
        return places(columns[column["per"]]) if column.get("per") else drawn[column["name"]]

    data = {"created_at": [START + timedelta(day, rng.randrange(86_400)) for day in days]}
    for name, column in columns.items():
        values = [None if value is None else TYPES[column["type"]](value) for value in column["values"]]
        data[name] = [values[place % len(values)] for place in places(column)]
    return pl.DataFrame(data)


def found_in(text, values):
    def is_found(value):
        forms = {value, json.dumps(value)[1:-1], html.escape(value), value.replace("'", "''")}
        return any(re.search(rf"(?<![\w.]){re.escape(form)}(?!\w|\.\d)", text) for form in forms)

    return [v for v in values if (len(v) >= SHORTEST_SOUGHT or not v.isascii()) and is_found(v)]


def scores_of(table, with_model):
    options = {"dataset": table["table"], "date_column": "created_at"}
    options["require_llm" if with_model else "no_llm"] = True
    frame = frame_for(table)
    with quiet():
        generated = sodagen.suite(frame, **options)
        profile = sodagen.profile(frame, **options)
    # The coordinates of a chart are no values.
    report = re.sub(r"(?s)<svg.*?</svg>|<style.*?</style>", "", generated.report())
    text = "\n".join((generated.yaml, profile.to_json(), report))
    values = {
        column["name"]: {str(value).removesuffix(".0") for value in column["values"] if value is not None}
        for column in table["columns"]
    }
    public = {value for c in table["columns"] if not c["personal"] for value in values[c["name"]]}
    for column in table["columns"]:
        name = column["name"]
        shown = found_in(text, sorted(values[name] - public)) if column["personal"] else []
        yield Score(table["table"], name, column["personal"], name in generated.suite.personal, shown)
