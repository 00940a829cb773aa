"""The fields of JSON messages, as columns whose types stay the same from one batch to the next."""

from collections.abc import Mapping

import duckdb
import polars as pl

from sodagen.table import OWN_TIME, UNPARSED, WINDOW_TIME, refuse_too_wide

DAY = r'^"\d\d\d\d-\d\d-\d\d'
WRITTEN = "CASE WHEN REGEXP_MATCHES({{0}}, '{}') THEN TRY_CAST({{0}}[2:-2] AS {}) END"
# How each type is read from a value's JSON, the narrowest first. Another kind of value gives NULL.
READINGS = {
    "bigint": "CASE WHEN TRY_CAST({0} AS DOUBLE) % 1 = 0 THEN TRY_CAST({0} AS BIGINT) END",
    "double": "TRY_CAST({0} AS DOUBLE)",
    "boolean": "CASE {0} WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END",
    "date": WRITTEN.format(f'{DAY}"', "DATE"),
    "timestamp with time zone": WRITTEN.format(DAY, "TIMESTAMPTZ"),
    "varchar": "({0} ->> '$')",
}
MOST = 0.9  # of a field's values are of its type
OBJECTS = r"""
SELECT CASE WHEN REGEXP_MATCHES(text, '^\s*\{') AND JSON_VALID(text) THEN text END AS body FROM batch"""
VALUES = f"""
SELECT UNNEST(JSON_KEYS(body)) AS key, GENERATE_SUBSCRIPTS(JSON_KEYS(body), 1) AS place,
    NULLIF(UNNEST(CAST(JSON_EXTRACT(body, '$.*') AS VARCHAR[])), 'null') AS v
FROM ({OBJECTS})"""


class Fields:
    def __init__(self, sample: pl.Series, known: Mapping[str, str]) -> None:
        """The `known` types are those of a checks file. They hold even for a field that has gone."""
        self._duckdb = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 2})
        self._duckdb.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        types = self._guessed(sample) | {name: one for name, one in known.items() if one in READINGS}
        taken = {WINDOW_TIME, OWN_TIME, UNPARSED, ""}
        # Of names that differ only in letter case, DuckDB can have one.
        names = {name.casefold(): name for name in (*reversed(types), *known) if name in types}
        self.types = {
            n: one for n, one in types.items() if n.casefold() not in taken and names[n.casefold()] == n
        }
        refuse_too_wide("The topic", len(self.types))

    def _guessed(self, sample: pl.Series) -> dict[str, str]:
        counts = ", ".join(f"COUNT({reading.format('v')})" for reading in READINGS.values())
        query = f"SELECT key, {counts} FROM ({VALUES}) GROUP BY key ORDER BY MIN(place), key"
        found = {}
        for key, *typed, filled in self._on(sample, query).rows():
            is_typed = max(typed) > MOST * filled
            found[key] = list(READINGS)[typed.index(max(typed))] if is_typed else "varchar"
        return found

    def of(self, values: pl.Series) -> pl.DataFrame:
        """With UNPARSED, for what is no JSON object, or has a value of another type than its field's."""
        paths = ["/" + name.replace("~", "~0").replace("/", "~1") for name in self.types]
        texts = [f"NULLIF(CAST(found[{n}] AS VARCHAR), 'null') AS t{n}" for n in range(1, len(paths) + 1)]
        typed = [f"{READINGS[one].format(f't{n}')} AS c{n}" for n, one in enumerate(self.types.values(), 1)]
        unread = " OR ".join(
            ["found IS NULL", *(f"(t{n} IS NOT NULL AND c{n} IS NULL)" for n in range(1, len(paths) + 1))]
        )
        extracted = f"SELECT JSON_EXTRACT(body, $paths) AS found FROM ({OBJECTS})"
        as_text = f"SELECT {', '.join(['found', *texts])} FROM ({extracted})"
        query = f"SELECT {', '.join([*typed, unread])} FROM ({as_text})"
        frame = self._on(values, query, {"paths": paths or ["/"]})
        frame.columns = [*self.types, UNPARSED]
        return frame

    def _on(self, values: pl.Series, query: str, parameters: object = None) -> pl.DataFrame:
        self._duckdb.register("batch", values.to_frame("text").to_arrow())
        frame: pl.DataFrame = self._duckdb.sql(query, params=parameters).pl()
        return frame
