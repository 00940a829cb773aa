import re
from pathlib import Path

import polars as pl
import pytest
import yaml
from fake_models import chats, ollama, picking
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from tables import LAST, ago, around, changed, counter, daily, one_of

import sodagen
from sodagen.formats.loading import parse_file, read_file

FILE, LOCK = Path("checks.yml"), Path("checks.lock.json")
KINDS = pytest.mark.parametrize("kind", ["suite", "contract"])


def shop(days=40, level=500):
    return daily(days, 30, order_id=counter(), amount=around(level, 20), status=one_of("new", "paid"))


SHOP = shop()
# Steadier, and with a new column.
LATER = changed(SHOP, "amount", (500 + (pl.col("amount") - 500) / 9).round(2), True).with_columns(
    tax=(pl.col("order_id") % 7).cast(pl.Float64) + 0.5
)


def regenerate(kind, frame, **options):
    found = getattr(sodagen, kind)(frame, into=FILE, **{"no_llm": True} | options)
    found.save()
    return found


def names():
    return [check.name for check in read_file(FILE).checks()]


def edit(old, new):
    text = FILE.read_bytes().decode()
    assert old in text
    FILE.write_bytes(text.replace(old, new, 1).encode())


def block_of(name):
    blocks = re.finditer(r"(?m)^( +)- (?!name:).*\n(?:\1 .*\n)*", FILE.read_text())
    return next(block[0] for block in blocks if re.search(rf"name: {re.escape(name)}[,}}\n]", block[0]))


def outcomes(duck, frame):
    duck.load(frame, "data")
    file = read_file(FILE)
    scan = duck.sodas[file.version].scan(file, duck.data(file.version), LAST)
    assert not scan.errors
    return {result.name: result.outcome for result in scan.results}


@KINDS
def test_what_still_fits_is_left_alone(kind):
    frame = shop(70)
    first = regenerate(kind, frame, as_of=ago(10)).yaml
    assert getattr(sodagen, kind)(frame, no_llm=True).yaml != first
    later = regenerate(kind, frame)
    assert (later.yaml, bool(later.changes), later.diff) == (first, False, "")


@KINDS
def test_untouched_checks_are_tightened_and_a_persons_stay(kind, duck):
    regenerate(kind, SHOP)
    edit(block_of("order_id is unique"), "")
    own = block_of("order_id is always filled in").replace("\n", "  # agreed with finance\n", 1)
    edit(block_of("order_id is always filled in"), own)
    average = block_of("Average amount is as usual")
    edit(average, f"{average[: average.index('-')]}# Watch this one.\n{average}")
    found = regenerate(kind, LATER)
    assert "far wider than the data needs" in found.changes.reasons["Average amount is as usual"]
    assert "tax is always filled in" in found.changes.added and "order_id is unique" not in names()
    assert own in found.yaml and "# Watch this one." in found.yaml
    assert set(outcomes(duck, LATER).values()) == {"pass"}


@KINDS
def test_a_vanished_column_is_pointed_out(kind, capfd):
    regenerate(kind, SHOP)
    edit("name: amount is always filled in", "name: Mine")
    found = regenerate(kind, SHOP.drop("amount", "status"))
    (broken,) = found.changes.broken
    assert "“Mine” reads amount, which is gone" in broken and "Mine" in names()
    assert "no longer has: amount, status" in capfd.readouterr().err
    assert "Average amount is as usual" in {held.name for held in found.changes.held}


BY_HAND = {
    "suite": """\
# Ours, since 2019.
filter data [period]:
    where: amount > 0
checks for data [period]:
- missing_count(amount) = 0   # never
- duplicate_count(order_id) = 0
checks for data:
- row_count > 1000
- invalid_count(status) = 0:
    valid values: [new, paid]""",
    "contract": """\
# Ours, since 2019.
dataset: shop/main/data
columns:
- data_type: double
  name: amount   # never
  checks:
  - missing:
- name: order_id
  checks:
  - duplicate:
- name: status
  valid_values: [new, paid]
  checks:
  - invalid:
checks:
- row_count:
    threshold: {must_be_greater_than: 1000}""",
}


@KINDS
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_by_hand_is_extended_without_repeats(kind, newline, duck):
    FILE.write_bytes(("\ufeff" + BY_HAND[kind]).replace("\n", newline).encode())
    text = regenerate(kind, SHOP).yaml
    lines = iter(text.split(newline))
    assert all(line in lines for line in ("\ufeff" + BY_HAND[kind]).split("\n"))
    assert text.count("\n") == text.count(newline)
    assert not {
        "amount is always filled in",
        "order_id is unique",
        "status is one of the known values",
    } & set(names())
    # Their row count still sees the whole table, and ours one day.
    results = outcomes(duck, SHOP)
    assert set(results.values()) == {"pass"} and "Number of rows is as usual" in results
    assert outcomes(duck, SHOP.filter(pl.col("day") < LAST))["The day has rows"] == "fail"
    assert regenerate(kind, SHOP).yaml == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("checks for data:\n  - [", "line 3, is not valid YAML"),
        ("mine", "neither SodaCL"),
        ("dataset: a/main/data\ncolumns: []", "is a contract, not SodaCL"),
        ("checks for data [period]: [row_count > 0]", "on a line of its own"),
        ("checks for data:\n  - row_count > 0\n#: format 1\n#: table {", "are damaged"),
        (
            'checks for other:\n  - row_count > 0\n#: format 1\n#: table "other"\n',
            "checks for other, not data",
        ),
    ],
)
def test_a_file_that_cannot_be_merged_is_left_as_it_is(text, message):
    FILE.write_text(text)
    with pytest.raises(sodagen.InputError, match=message):
        sodagen.suite(SHOP, no_llm=True).save(FILE)
    assert FILE.read_text() == text


def test_an_edit_made_while_generating_is_not_lost():
    regenerate("suite", SHOP)
    found = sodagen.suite(LATER, into=FILE, no_llm=True)
    edit("checks for", "# Just now.\nchecks for")
    with pytest.raises(sodagen.InputError, match="changed meanwhile"):
        found.save()


@pytest.mark.slow
def test_options_are_remembered_and_a_column_that_turns_personal_leaves_no_value():
    regenerate("suite", SHOP, grain="day", exclude_columns="order_id", rule="amount > 0")
    assert not regenerate("suite", SHOP).changes and "amount > 0" in names()
    text = regenerate("suite", SHOP, personal_columns="status").yaml
    assert "paid" not in text and regenerate("suite", SHOP).yaml == text
    assert regenerate("suite", SHOP, language="ru").changes.refitted and "amount: всегда заполнено" in names()


@pytest.mark.slow
def test_the_models_answers_are_kept_in_the_file(orders, http, monkeypatch):
    def nothing_is_personal(question, *rest):
        return picking(-1 if question == "personal" else 0)(question, *rest)

    monkeypatch.setenv("OLLAMA_HOST", http(ollama(nothing_is_personal)).url)
    text = regenerate("suite", orders, no_llm=False).yaml
    assert read_file(FILE).lock.answers
    monkeypatch.setenv("OLLAMA_HOST", (moody := http(ollama(picking(1)))).url)
    assert regenerate("suite", orders, no_llm=False, cache_dir="empty").yaml == text and not chats(moody)
    assert regenerate("suite", orders).yaml == text


@KINDS
def test_a_rule_ends_with_its_check_and_can_be_given_again(kind):
    regenerate(kind, SHOP, rule="amount > 1")
    edit(block_of("amount > 1"), "")
    regenerate(kind, SHOP)
    assert "amount > 1" not in LOCK.read_text() and "amount > 1" not in names()
    assert regenerate(kind, SHOP, rule="amount > 1").changes.added == ["amount > 1"]


def test_what_a_person_wrote_is_pointed_out_when_settings_go_against_it():
    regenerate("suite", SHOP)
    edit(
        "  - schema:",
        "  - invalid_count(status) = 0: {valid values: &statuses [new], identity: mine}\n  - schema:",
    )
    edit("where: (", "where: (amount > 0 AND ")
    found = regenerate("suite", SHOP, personal_columns="status", where="amount > 5", grain="week")
    assert "&statuses" in found.yaml and len(found.changes.warnings) == 3
    assert all(
        words in " ".join(found.changes.warnings)
        for words in ("edited the filter", "periods have changed", "personal column")
    )


def test_a_rule_is_not_loosened_when_the_data_begins_to_break_it(capfd):
    regenerate("suite", SHOP, rule="amount < 700")
    strict = block_of("amount < 700")
    regenerate("suite", changed(SHOP, "amount", 800, pl.col("order_id") % 9 == 0))
    assert block_of("amount < 700") == strict and "(11.1%) break it" in capfd.readouterr().err


@pytest.mark.slow
def test_a_rule_outlives_bad_data_and_goes_when_its_columns_end_is_accepted():
    coded = SHOP.with_columns(code=pl.lit("1"))
    regenerate("suite", coded, rule="CAST(code AS INT) > 0")
    with pytest.raises(sodagen.InputError, match="is refused"):
        regenerate("suite", changed(coded, "code", pl.lit("x"), pl.col("day") == LAST))
    assert "CAST(code AS INT) > 0" in names()
    assert "CAST(code AS INT) > 0" in {held.name for held in regenerate("suite", SHOP).changes.held}
    sodagen.accept(FILE, LAST, table=SHOP)
    assert "CAST(code AS INT) > 0" not in names() and not regenerate("suite", SHOP).changes.held


def test_a_renamed_section_stays_ours():
    regenerate("suite", SHOP)
    edit("checks for data [period]", "checks for main.data [period]")
    assert regenerate("suite", LATER).changes.refitted and FILE.read_text().count("checks for") == 1


@pytest.mark.slow
def test_each_part_of_a_long_contract_keeps_its_checks(monkeypatch):
    monkeypatch.setattr("sodagen.sources.duckdb.DuckDBDialect.most_checks", 8)
    before = regenerate("contract", SHOP).parts
    after = regenerate("contract", LATER).parts
    labels = [
        [{check.label for check in parse_file(part).checks()} for part in parts] for parts in (before, after)
    ]
    assert len(after) >= len(before) > 1 and sum(map(len, labels[1])) == len(set().union(*labels[1]))
    assert all(not old & new for n, old in enumerate(labels[0]) for new in labels[1][n + 1 :])
    assert regenerate("contract", LATER).parts == after


@KINDS
@seed(5)
@settings(max_examples=12, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    steps=st.lists(
        st.tuples(st.sampled_from(["edit", "add", "delete", "swap", "comment"]), st.integers(0, 99)),
        min_size=3,
        max_size=9,
    ),
    crlf=st.booleans(),
)
@pytest.mark.slow
def test_nothing_of_a_persons_is_lost_and_a_second_run_changes_nothing(kind, steps, crlf):
    FILE.unlink(missing_ok=True)
    regenerate(kind, SHOP)
    own, deleted, comments = {}, set(), []
    for number, (action, pick) in enumerate(steps):
        present = names()
        name = present[pick % len(present)]
        block = block_of(name)
        indent = block[: block.index("-")]
        if action == "edit":
            own.pop(name, None)
            deleted.add(name)
            own[f"Edit {number}"] = (
                block.replace(f"name: {name}", f"name: Edit {number}") + f"{indent}    # why\n"
            )
            edit(block, own[f"Edit {number}"])
        elif action == "add":
            check = (
                f"sum(amount) > {number}:"
                if kind == "suite"
                else f"metric:\n{indent}    expression: {number}"
            )
            own[f"Own {number}"] = f"{indent}- {check}\n{indent}    name: Own {number}\n"
            edit(block, block + own[f"Own {number}"])
        elif action == "comment":
            comments.append(f"{indent}# Note {number}:  é\n")
            edit(block, comments[-1] + block)
        elif action == "delete":
            own.pop(name, None)
            deleted.add(name)
            edit(block, "")
        elif following := re.search(
            rf"{re.escape(block)}((?:{indent}#.*\n)*{indent}- .*\n(?:{indent} .*\n)*)", FILE.read_text()
        ):
            edit(following[0], following[1] + block)
    if crlf:
        FILE.write_bytes(FILE.read_bytes().replace(b"\n", b"\r\n"))
    text = regenerate(kind, LATER).yaml
    assert all(piece.replace("\n", "\r\n" if crlf else "\n") in text for piece in (*own.values(), *comments))
    assert not deleted & set(names()) and len(names()) == len(set(names())) and yaml.safe_load(text)
    again = regenerate(kind, LATER)
    assert again.yaml == text and not again.changes
