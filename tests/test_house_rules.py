import json
from pathlib import Path

import jsonschema
import polars as pl
import pytest
import yaml
from references import json_schema
from tables import LAST, around, build, changed, counter, daily, find, one_of

import sodagen
from sodagen.settings.loading import load_settings

ROOT = Path(__file__).parents[1]
TODAY = pl.col("day") == LAST
USERS = daily(
    30,
    30,
    user_id=counter(),
    age=lambda rng, day: rng.randint(18, 80),
    fee=around(50, 5),
    plan=one_of("trial", "paid"),
    email=lambda rng, day: f"u{rng.randrange(10**9)}@example.org",
).with_columns(
    activation=pl.col("day") + pl.duration(days=pl.col("user_id") % 3),
    registration=pl.col("day") - pl.duration(days=1),
    card=pl.when(pl.col("plan") == "paid").then(pl.col("user_id") % 50),
)


def configure(text):
    Path("sodagen.yml").write_text(text)


def stated(suite):
    return [check for check in suite.checks if check.origin == "person"]


@pytest.mark.slow
def test_a_rule_in_sql_needs_no_model_and_runs_in_soda(engine, capfd):
    suite = engine.generate(USERS, rule=["Activation >= registration", "plan <> '${HOME}' OR age > 3"])
    assert f"0 of {len(USERS):,} rows (0%) break it" in capfd.readouterr().err
    assert (
        not find(suite, "not_before", "activation")
        or find(suite, "not_before", "activation").columns[1] == "day"
    )
    assert engine.alarms(suite, LAST) == {}
    engine.load(
        changed(
            USERS,
            "activation",
            pl.col("day") - pl.duration(days=2),
            pl.col("user_id") == USERS["user_id"][-1],
        )
    )
    assert engine.alarms(suite, LAST)["Activation >= registration"] == "fail"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("age > 0; DROP TABLE data", "no query or second statement"),
        ("age > (SELECT 1)", "no query or second statement"),
        ("getenv('HOME') <> plan", "GETENV is not among"),
        ("activation <= current_date", "CURRENT_DATE is not among"),
        ("sum(fee) > 0", "SUM is not among"),
        ("activation < registration", r"\(100%\) break it"),
        ("agee > 0", "Did you mean age"),
        ("age > activation", "refused a query"),
        ("card != NULL", "IS NOT NULL"),
        ("fee", "not a condition"),
        ("fee > 'abc'", "refused a query"),
        ("1 = 1", "names no column"),
        ("users are activated within 3 days", "A model could read more"),
    ],
)
def test_a_rule_is_refused_with_its_reason(rule, message):
    with pytest.raises(sodagen.InputError, match=message):
        build(USERS, rule=rule)


def test_a_rule_that_is_often_broken_is_not_red_from_the_start_unless_asked():
    (check,) = stated(build(USERS, rule="age < 78"))
    assert check.name == "age < 78, with few exceptions" and check.warn.high > 3
    (check,) = stated(build(USERS, rules=[{"rule": "age < 78", "severity": "fail", "name": "Not {too} old"}]))
    assert (check.name, check.warn, check.fail.high) == ("Not {too} old", None, 0)


def test_columns_and_families_can_be_chosen():
    suite = build(USERS, include_columns="fee,act*", exclude_families="Distribution,schema")
    assert {name for check in suite.checks for name in check.columns[:1]} == {"fee", "activation"}
    assert "distribution" not in {check.family for check in suite.checks}
    assert "- schema" not in sodagen.contract(USERS, no_llm=True, include_families="volume").yaml


@pytest.mark.slow
def test_fixed_thresholds_templates_and_severities(engine):
    configure("""
templates:
  no_tests:
    query: SELECT COUNT(*) FROM {table} WHERE {period} AND {column} LIKE '{test}%' -- by QA
    name: "{column} has no test values"
  latest:
    query: SELECT MAX(age) FROM {table} WHERE day >= {start} AND day < {end}
    warn: {max: 90}
severities: {distribution: warn}
tables:
  '*':
    apply: {no_tests: [plan, absent], latest: []}
  t:
    severities: {age: fail}
    thresholds:
      - {metric: rows, fail: {min: 10}}
      - {metric: avg, column: fee, warn: {min: 1, max: 60}, fail: {max: 100}}
      - {metric: min, column: fee, fail: {min: 1}}
""")
    suite = engine.generate(USERS)
    assert not find(suite, "rows") and not find(suite, "mean", "fee")
    assert find(suite, "share", "plan").fail is None and find(suite, "limits", "age").warn is None
    assert engine.alarms(suite, LAST) == {}
    broken = changed(changed(USERS, "fee", 0.5, TODAY), "plan", pl.lit("{test}1"), TODAY)
    engine.load(changed(broken, "age", 95, TODAY))
    expected = {
        "Average fee is between 1 and 60": "warn",
        "Lowest fee is at least 1": "fail",
        "plan has no test values": "fail",
        "Latest": "warn",
    }
    assert expected.items() <= engine.alarms(suite, LAST).items()


def test_a_threshold_holds_on_an_excluded_column_and_a_section_may_be_a_files_name(capfd):
    USERS.write_parquet("users.parquet")
    configure(
        "tables:\n  users.parquet:\n    exclude_columns: [fee]\n    thresholds: [{metric: max, "
        "column: fee, fail: {max: 99}}]"
    )
    assert "Highest fee is at most 99" in sodagen.suite("users.parquet", no_llm=True).yaml
    configure("tables:\n  usres:\n  userss: {personal_columns: [plan]}")
    sodagen.plan("users.parquet")
    assert "no section for users, but one for userss" in capfd.readouterr().err


@pytest.mark.slow
def test_cutoffs_and_layers():
    gappy = changed(USERS, "fee", None, pl.col("user_id") % 35 == 0)
    assert not find(build(gappy), "filled", "fee")
    assert find(build(gappy, cutoffs={"required_up_to": 5}), "filled", "fee").tolerant
    raw = build(USERS, layer="raw")
    assert [check.id for check in raw.checks if check.fail] == ["loaded"] and not find(raw, "range")
    assert build(USERS, layer="dimension").plan.calendar is None
    assert build(USERS, layer="dimension", kind="events").plan.calendar
    assert find(build(USERS, layer="cleaned"), "values", "plan").warn is None


def test_a_section_applies_however_the_table_is_named(postgres):
    postgres.load(USERS)
    configure(f"personal_columns: [absent]\ntables:\n  {postgres.schema}.t:\n    personal_columns: [plan]\n")
    options = postgres.options | {
        "source": f"{postgres.options['source']}?options=-csearch_path%3D{postgres.schema}"
    }
    assert "trial" not in sodagen.suite("t", no_llm=True, **options).yaml


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            "delay: 1\ntables:\n  data:\n    date_colum: day",
            r"date_colum \(found in sodagen.yml, line 4\). Did you mean date_column",
        ),
        (
            "thresholds:\n  - metric: rows\n    fail:\n      mx: 5",
            r"thresholds.fail.mx \(found in sodagen.yml, line 4\). Did you mean max",
        ),
        ("\nthresholds:\n  - {metric: avg, fail: {max: 5}}", "line 3, is not valid. Give a column"),
        ("exclude_families: [volum]", "line 1, is not valid. Input should be 'schema', 'volume'"),
        ("tabels:\n  data: {}", "Did you mean tables"),
        ("grain: day\ngrain: week", "line 2, has grain twice"),
        ("tables:\n  data:\n    severities: {agee: warn}", "Did you mean age"),
        ("templates: {a: {query: 'DELETE FROM {table}'}}\napply: {a: []}", "must be one SELECT"),
        ("templates: {a: {query: 'SELECT nope FROM {table}'}}\napply: {a: []}", "template_a cannot run"),
        ("templates: {abc: {query: SELECT 1}}\napply: {abd: []}", "Did you mean abc"),
        ("a: " + "[" * 500, "nested deeper than the limit"),
        ("a: &a [*a]", "nested deeper than the limit"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "Use fewer aliases",
        ),
        ("#" * 1_000_001, "larger than the limit of 1 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_house_rule_names_its_place(config, message):
    configure(config)
    with pytest.raises(sodagen.InputError, match=message):
        build(USERS)


def test_the_published_schema_is_current_and_judges_as_sodagen_does():
    published = json.loads((ROOT / "sodagen.schema.json").read_text())
    assert published == json_schema()
    example = ROOT / "examples" / "sodagen.yml"
    jsonschema.validate(json.loads(json.dumps(yaml.safe_load(example.read_text()), default=str)), published)
    assert load_settings("orders", project=example.parent).rules
    for wrong in (
        {"grian": "day"},
        {"tables": {"t": {"thresholds": [{"metric": "mode"}]}}},
        {"password": "x"},
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, published)


@pytest.mark.slow
def test_a_templates_literal_is_no_placeholder(duck):
    query = "SELECT COUNT(*) FROM {table} WHERE {period} AND plan IN ('sodagen_table', '{column}')"
    suite = duck.generate(USERS, templates={"odd": {"query": query}}, apply={"odd": []})
    duck.load(changed(USERS, "plan", pl.lit("sodagen_table"), TODAY))
    assert duck.alarms(suite, LAST)["Odd"] == "fail"
