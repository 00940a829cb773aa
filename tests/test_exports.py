"""Merging into a person's dbt project or contract. test_dbt.py and test_odcs.py run the results."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest
import yaml
from tables import LAST, ago, around, changed, counter, daily, one_of
from tools import Dbt, write

import sodagen
from sodagen.settings.loading import load_settings

SALES = daily(40, 40, id=counter(), amount=around(50, 5), shop=one_of("a", "b"), owner=one_of("ann", "bob"))
THEIRS = """\
# Ours.
version: 2

models:
- name: sales   # the mart
  description: |
    Sales.
    # not a comment
  columns:
  - name: ID
    tests: [unique]
  - name: amount
    tests:
    - not_null   # keep
    - dbt_utils.accepted_range: {min_value: 0}

  # About the owner.
  - {name: owner, config: {tags: pii}}
- name: other
  columns: &shared
    - name: id
"""
LAYOUTS = {
    "plain": THEIRS,
    "windows": "\ufeff" + THEIRS.replace("\n", "\r\n"),
    "no end": (
        "models:\n    -   name: sales\n        meta: {pii: "
        "true}\n        data_tests:\n        columns:\n            -   name: shop"
    ),
    "quoted": (
        "models:\n  - name: sales\n    meta: {pii: true}\n    columns:\n      - name: "
        "shop\n        description: 'Its name,\n    as billed'\n"
    ),
    "shared": (
        "models:\n  - name: other\n    columns: &all\n      - name: shop\n  - name: sales\n    meta: "
        "{pii: true}\n    columns: *all\n"
    ),
    "source": (
        "sources:\n  - name: raw\n    meta: {pii: true}\n    tables:\n      - name: "
        "s\n        identifier: sales\n      - name: t\n"
    ),
}


@pytest.fixture(autouse=True)
def sales():
    SALES.write_parquet("sales.parquet")


def as_dbt(**options):
    return sodagen.dbt("sales.parquet", "shop", no_llm=True, **options)


def as_odcs(**options):
    return sodagen.odcs("sales.parquet", "sales.yml", no_llm=True, **options)


@pytest.fixture(params=[as_dbt, as_odcs])
def export(request):
    Dbt({"models/sales.sql": ""})
    request.param.path = request.param().save()[0]
    return request.param


def block_of(id_, text):
    return re.search(rf"(?m)^( *)- (id: {id_}\n|\w+:.*\n +name: sales__{id_}\n)(\1 .*\n)+", text)[0]


def holds(inner, outer):
    """Whether all of a value is still there."""
    if isinstance(inner, dict):
        return all(holds(value, outer.get(key)) for key, value in inner.items())
    return (
        all(map(holds, inner, outer)) and len(outer) >= len(inner)
        if isinstance(inner, list)
        else inner in (None, outer)
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_a_persons_text_stays_byte_for_byte(layout):
    Dbt({"models/props.yml": (theirs := LAYOUTS[layout])})
    (exported := as_dbt()).save()
    text = Path("shop/models/props.yml").read_bytes().decode()
    lines = iter(text.splitlines(True))
    assert all(any(line.startswith(own) for line in lines) for own in theirs.splitlines(True))
    assert text.count("\r") in (0, text.count("\n")) and "bob" not in text
    before, after = yaml.safe_load(theirs), yaml.safe_load(text)
    assert holds(before, after) and all(
        one in after["models"] for one in before.get("models", ()) if one["name"] == "other"
    )
    assert text.count("tags: [sodagen]") > 8 and exported.changes and not as_dbt().diff


def test_no_test_is_repeated():
    Dbt({"models/props.yml": THEIRS})
    text = as_dbt().yaml
    assert "id__filled" in text and "column_name: id" in text
    assert not re.search("id__unique|amount__filled", text)


@pytest.mark.slow
def test_newer_data_makes_no_diff_and_a_new_column_does(export):
    text = export.path.read_text()
    SALES.filter(pl.col("day") < LAST).write_parquet("sales.parquet")
    assert not export().changes and export().yaml == text
    SALES.with_columns(size=pl.col("id") % 3).write_parquet("sales.parquet")
    assert "size is always filled in" in (grown := export()).changes.added
    assert not grown.changes.removed and grown.save() and not export().diff


@pytest.mark.slow
def test_edits_and_deletions_stay_until_forced(export):
    text = export.path.read_text()
    edited = text.replace("Average amount is as usual", "My own words")
    edited = edited.replace(block_of("id__filled", edited), "")
    export.path.write_text(edited)
    assert edited.count("id__filled") < text.count("id__filled") and not export().diff
    (again := export(sensitivity="high")).save()
    assert again.changes.refitted and again.changes.yours == 1 and "My own words" in again.yaml
    assert "id__filled" not in again.yaml and not export().diff
    assert "id__filled" in (afresh := export(force=True).yaml) and "My own words" not in afresh


@pytest.mark.slow
def test_an_alarming_check_is_held(export, cli):
    changed(SALES, "shop", pl.lit("c"), (pl.col("day") > ago(25)) & (pl.col("id") % 3 == 0)).write_parquet(
        "sales.parquet"
    )
    again = export()
    assert (
        "shop is one of the known values" in [held.name for held in again.changes.held]
        and "'c'" not in again.yaml
    )
    words = (
        ("dbt", "sales.parquet", "-o", "shop")
        if export is as_dbt
        else ("odcs", "sales.parquet", "-o", "sales.yml")
    )
    code, _, said = cli(*words, "--no-llm", "--check")
    assert code == 1 and "'c'" not in export.path.read_text()
    for line in said.splitlines():
        if "If that was fine: sodagen" in line:
            assert cli(*shlex.split(line.partition("sodagen")[2]))[0] == 0
    assert "'c'" in export.path.read_text() and "Accepted for" in export.path.read_text()
    assert not (again := export()).changes.held and "'c'" in again.yaml


@pytest.mark.parametrize("column", ["amount", "day"])
def test_a_column_that_is_gone_is_held(export, column):
    SALES.drop(column).write_parquet("sales.parquet")
    again = export()
    assert (
        again.changes.held
        and not again.changes.removed
        and again.yaml.count(column) >= export.path.read_text().count(column) - 1
    )


@pytest.mark.slow
def test_values_go_once_a_column_is_personal(export):
    assert "'a'" in export.path.read_text()
    (again := export(personal_columns="shop")).save()
    assert "'a'" not in again.yaml and "'a'" not in export().yaml
    assert (
        export is as_dbt
        or yaml.safe_load(again.yaml)["schema"][0]["properties"][3]["classification"] == "personal"
    )


def test_a_list_that_is_left_empty_goes(export):
    properties = yaml.safe_load(export(exclude_columns="shop").yaml)
    (table,) = properties.get("models") or properties["schema"]
    (shop,) = (one for one in table.get("columns") or table["properties"] if one["name"] == "shop")
    assert not shop.keys() & {"data_tests", "quality"}


@pytest.mark.slow
def test_two_tables_share_a_file_and_diff_writes_nothing(cli):
    Dbt({"models/sales.sql": "", "models/more.sql": ""})
    SALES.write_parquet("more.parquet")
    words = ("dbt", "sales.parquet", "more.parquet", "-o", "shop", "--no-llm")
    assert (
        "+++ shop/tests/generic/sodagen.sql" in cli(*words, "--diff")[1] and not Path("shop/tests").exists()
    )
    assert [cli(*words, "--check")[0], cli(*words)[0], cli(*words, "--check")[0]] == [1, 0, 0]
    assert [one["name"] for one in yaml.safe_load(Path("shop/models/schema.yml").read_text())["models"]] == [
        "sales",
        "more",
    ]


def test_a_contract_by_hand_gets_only_what_it_lacks():
    theirs = (
        "apiVersion: v3.1.0\nkind: DataContract\nschema:\n  - name: "
        "Sales\n    properties:\n      - name: Price\n"
    )
    theirs += (
        "        physicalName: amount\n        logicalType: "
        "integer\n        quality:\n          - {metric: nullValues, mustBe: 0}\n"
    )
    write({"sales.yml": theirs})
    contract = yaml.safe_load(text := as_odcs().yaml)
    assert holds(yaml.safe_load(theirs), contract) and len(contract["schema"][0]["properties"]) == 5
    assert "amount__mean" in text and "amount__filled" not in text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no model, seed or source called sales"),
        ({"models/a.yml": "models: [{name: sales}]"}, "on a line of its own"),
        ({"models/a.yml": "models:\n  - name: sales\n   x: ["}, "line 3, is not valid YAML"),
        ({"models/a.yml": "models:\n  - name: sales\n    columns: [id]"}, "not as dbt needs them"),
        ({"models/a.yml": "models:\n  - name: sales\nanchors:\n  - a"}, "Move `anchors`"),
        (
            {"models/a.yml": "models:\n  - name: sales\n    versions: [{v: 1}, {v: 2}]"},
            "would share its tests",
        ),
        ({"models/a.yml": "models: [sales]"}, "not as dbt needs them"),
        ({"models/a.yml": "models:\n  - name: sales\n#:sales: wrote"}, "damaged"),
    ],
)
def test_what_cannot_be_merged_is_refused(files, message):
    Dbt(files)
    with pytest.raises(sodagen.InputError, match=message):
        as_dbt()


@pytest.mark.parametrize(
    ("output", "url"),
    [
        (
            "type: postgres, host: h, port: 5, user: a@b, pass: \"{{ env_var('SECRET') }}\", dbname: d",
            "postgres://a%40b@h:5/d",
        ),
        (
            "type: snowflake, account: x, user: a, password: p w, database: d, schema: s, role: R",
            "snowflake://a@x/d/s?role=R",
        ),
        ("type: bigquery, method: oauth, project: p, dataset: s, location: EU", "bigquery://p/s?location=EU"),
        ("type: trino, host: h, port: 443, user: a, catalog: c, schema: s", "trino://a@h:443/c/s"),
    ],
)
def test_the_connection_comes_from_the_profile(output, url, monkeypatch):
    monkeypatch.setenv("SECRET", "p w")
    Dbt({"profiles.yml": f"shop:\n  target: dev\n  outputs:\n    prod: {{{output}}}\n"})
    settings = load_settings(dbt_project="shop", dbt_target="prod")
    assert settings.source.get_secret_value() == url
    assert (settings.password and settings.password.get_secret_value()) == (
        "p w" if "pass" in output else None
    )
    assert not load_settings(dbt_project="shop", dbt_target="prod", source="postgres://elsewhere").password
    with pytest.raises(sodagen.InputError, match="no target dev"):
        load_settings(dbt_project="shop")


def test_what_a_contract_cannot_say_is_listed():
    SALES.with_columns(pl.col("shop").replace("a", "{table}")).write_parquet("sales.parquet")
    exported = as_odcs()
    assert "shop is one of the known values" in exported.left_out
    assert (
        "# Not expressed: shop is one of the known values." in exported.yaml
        and "{table}'" not in exported.yaml
    )


def test_other_periods_are_fitted_afresh(export):
    (whole := export(date_column="none")).save()
    assert "is not a copy" not in whole.yaml and whole.changes.removed and not export().diff


def test_without_its_lock_no_check_is_written_twice(export):
    next(Path().rglob("*.lock.json")).unlink()
    assert len(re.findall(r"(id: |name: sales__)amount__mean\b", export(force=True).yaml)) == 1


@pytest.mark.slow
def test_any_name_and_namesakes_keep_their_own_checks():
    source = (
        "sources:\n  - name: raw\n    tables:\n      - name: sales\nmodels:\n  - name: "
        "raw_sales\n  - name: заказы\n"
    )
    Dbt({"models/a.yml": source})
    for name in ("sales", "raw_sales", "заказы"):
        (exported := as_dbt(dataset=name)).save()
        assert exported.changes.added and not exported.changes.refitted and not exported.changes.held
    assert as_odcs(dataset="заказы").changes


@pytest.mark.slow
def test_a_missing_classification_is_out_of_date():
    (exported := as_odcs(personal_columns="owner")).save()
    write({"sales.yml": re.sub(" *classification: personal\n", "", exported.yaml)})
    assert as_odcs().changes


@pytest.mark.slow
def test_a_renamed_or_moved_model_keeps_its_tests():
    Dbt({"models/sales.sql": "", "models/other.sql": "", "models/other.yml": "models:\n  - name: other\n"})
    path = (first := as_dbt()).save()[0]
    path.write_text(first.yaml.replace("- name: sales\n", "- name: fct_sales\n"))
    renamed = as_dbt(dataset="fct_sales")
    assert path.name == "sales.yml" and not renamed.changes.added and "ref('sales')" not in renamed.yaml
    path.unlink()
    write({"shop/models/marts/all.yml": first.yaml})
    assert not as_dbt().diff and as_dbt(sensitivity="high").changes.refitted


@pytest.mark.slow
def test_a_persons_comment_above_a_check_stays_once(export):
    own = block_of("amount__mean", text := export.path.read_text())
    export.path.write_text(text.replace(own, f"{own[: own.index('-')]}# Mine.\n{own}"))
    again = export(sensitivity="high")
    assert "Average amount is as usual" in again.changes.refitted
    assert again.yaml.count("# Mine.") == 1 and again.yaml.count("# Usually") == text.count("# Usually")


@pytest.mark.slow
def test_a_limit_that_a_person_has_changed_stays_and_can_be_accepted(export):
    own = block_of("amount__mean", text := export.path.read_text())
    export.path.write_text(text.replace(own, re.sub(r"(between |Between: \[)[\d.]+", r"\g<1>1.5", own)))
    (again := export(sensitivity="high")).save()
    assert again.changes.yours == 1 and "1.5" in block_of("amount__mean", again.yaml)
    changed(SALES, "amount", pl.col("amount") * 1.4, pl.col("day") == LAST).write_parquet("sales.parquet")
    accepted = sodagen.accept(export.path, LAST, checks="amount__mean")
    assert len(accepted.changes) == 1 and "1.5" in block_of("amount__mean", export.path.read_text())
    assert not sodagen.accept(export.path, LAST, checks="amount__mean").changes


@pytest.mark.parametrize("change", ["empty", "gone"])
@pytest.mark.slow
def test_an_empty_day_and_a_lost_column_can_be_accepted(export, change):
    (SALES.filter(pl.col("day") != ago(2)) if change == "empty" else SALES.drop("amount")).write_parquet(
        "sales.parquet"
    )
    assert export().changes.held and sodagen.accept(export.path, ago(2)).changes
    assert not sodagen.accept(export.path, ago(2)).changes and not export().changes.held
    assert ("amount__mean" in export.path.read_text()) == (change == "empty")


@pytest.mark.slow
def test_an_edited_list_of_a_personal_column_is_pointed_out_by_its_line(export):
    export.path.write_text(text := export.path.read_text().replace("'a'", "'x'"))
    with pytest.raises(
        sodagen.InputError, match=r"line \d+: “shop is one of the known values” has values of shop"
    ):
        export(personal_columns="shop")
    assert export.path.read_text() == text
