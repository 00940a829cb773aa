"""What SQL Server cannot say as other engines do."""

import re

import duckdb
import polars as pl
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlserver import SQLServer, in_duckdb
from tables import LAST, around, changed, daily, one_of

import sodagen
from sodagen.checks.date_formats import Spelling
from sodagen.profiling.text_formats import EMAIL, INTEGER, LATIN, PHONE, URL, UUID
from sodagen.settings.dbt_profile import connection_of
from sodagen.sources.tsql import TSQLDialect
from sodagen.sql.substitutes import Unsupported
from sodagen.sql.terms import Raw, call

PATTERNS = [
    *(one.pattern for one in (INTEGER, PHONE, URL, UUID)),
    LATIN,
    "^[A-Z]{2}-[0-9]{3,5}$",
    "[Pp][Mm]",
    "^a_%[.]b?$",
]
PATTERNS += [Spelling(one).pattern for one in ("%Y-%m-%d", "%d.%m.%Y", "%Y%m%d")]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_like_matches_the_very_texts_that_the_pattern_does(pattern):
    texts = set()

    @settings(max_examples=30, derandomize=True, database=None)
    @given(st.from_regex(pattern, alphabet="aAbBfhmpst0123459 -+.:/_%T(é"), st.data())
    def collect(text, data):
        place, mark = data.draw(st.integers(0, len(text))), data.draw(st.sampled_from("aZ0 9-_é"))
        texts.update(
            [text, text[:place] + mark + text[place:], text[:place] + mark + text[place + 1 :], text[:place]]
        )

    collect()
    query = sqlglot.parse_one(
        f"SELECT v FROM rows WHERE {TSQLDialect().print(call('matches', Raw('v'), pattern))}", "tsql"
    )
    with duckdb.connect() as engine:
        found = (
            engine.register("rows", pl.DataFrame({"v": list(texts)}).to_arrow())
            .execute(in_duckdb(query))
            .fetchall()
        )
    assert {text for (text,) in found} == {text for text in texts if re.search(pattern, text)} != set()


def test_a_pattern_that_like_cannot_say_is_refused():
    with pytest.raises(Unsupported):
        TSQLDialect().print(call("matches", Raw("v"), EMAIL.pattern))


def test_dbt_profiles(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("profile: p")
    login = "authentication: ServicePrincipal, client_id: app, client_secret: s3, trust_cert: true"
    (tmp_path / "profiles.yml").write_text(f"""
p:
  outputs:
    fabric: {{type: fabric, server: db.example.org, database: dw, schema: mart, {login}}}
    impala:
      {{type: impala, host: db.example.org, port: 443, schema: mart, auth_type: ldap, user: ann,
       use_ssl: true}}
    athena: {{type: athena, region_name: eu-west-1, schema: mart, work_group: etl}}
""")
    fabric, impala, athena = (connection_of(tmp_path, name) for name in ("fabric", "impala", "athena"))
    assert (fabric["source"], fabric["password"]) == (
        "fabric://app@db.example.org/dw/mart?authentication=ActiveDirectoryserviceprincipal&verify=false",
        "s3",
    )
    assert impala["source"] == "impala://ann@db.example.org:443/mart?auth=LDAP&ssl=True"
    assert athena["source"] == "athena://eu-west-1/mart?work_group=etl"


@pytest.mark.warehouse
@pytest.mark.parametrize("scheme", ["fabric", "synapse"])
def test_letter_case_and_trailing_spaces_count_on_sqlserver(sqlserver, sqlserver_server, scheme, capsys):
    engine = SQLServer(sqlserver_server, scheme)
    rows = daily(
        20,
        40,
        status=one_of("paid", "new"),
        amount=around(50, 5),
        contact=lambda rng, day: f"u{rng.randrange(999)}@example.org",
    )
    suite = engine.generate(rows, include_families="schema,validity")
    assert (
        "cannot state them: contact (format)" in capsys.readouterr().err and engine.alarms(suite, LAST) == {}
    )
    engine.load(
        changed(rows, "status", pl.lit("PAID" if scheme == "fabric" else "paid "), pl.col("day") == LAST)
    )
    assert "status is one of the known values" in engine.alarms(suite, LAST)


@pytest.mark.warehouse
@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("sqlserver://ann@127.0.0.1:{}/shop?driver=No+Such+Driver", "No Such Driver is not installed"),
        ("hive://ann@127.0.0.1:{}", "Cannot connect to Hive"),
        ("impala://ann@127.0.0.1:{}", "Cannot connect to Impala"),
        ("athena://eu-west-1/shop", "Cannot connect to Athena"),
    ],
)
def test_a_missing_driver_or_server_is_told_without_the_password(cli, closed_port, monkeypatch, url, words):
    for name in ("SODAGEN_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed_port}")
    code, _, said = cli("plan", "sales", "--source", url.format(closed_port))
    assert code in (2, 3) and words in said and "hunter2" not in said


@pytest.mark.warehouse
def test_athena_stops_at_the_cap_on_bytes(athena):
    athena.load(daily(20, 400, amount=around(50, 5)))
    with pytest.raises(sodagen.InputError, match="max-gigabytes-billed"):
        sodagen.profile(athena.table, max_gigabytes_billed=1e-6, **athena.options)
