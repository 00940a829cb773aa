"""The notebook form saves what is on screen."""

import shutil
from pathlib import Path

import ipywidgets
import pytest
from browsing import chromium, is_legible, jupyterlab
from tables import LAST, around, daily, one_of

import sodagen
from sodagen.formats.loading import read_file
from sodagen.generating.generated import Generated
from sodagen.notebook import checklist as module

ROWS = daily(40, 40, status=one_of("new", "paid"), amount=around(50, 5))
FILLED, AVERAGE = "amount is always filled in", "Average amount is as usual"


@pytest.fixture
def form():
    ROWS.write_parquet("sales.parquet")
    ROWS.rename({"amount": "fee"}).write_parquet("fees.parquet")
    form = sodagen.ui(no_llm=True)
    assert set(form.table.options) == {"sales.parquet", "fees.parquet"} and form.save.disabled
    form.table.value = "sales.parquet"
    form.generate.click()
    return form


def boxes(form):
    return {
        box.description: box for box in form.checks.ticks.children if isinstance(box, ipywidgets.Checkbox)
    }


def listed(form):
    return "".join(row.value for row in form.checks.ticks.children if isinstance(row, ipywidgets.HTML))


def limits_of(form, name):
    rows = form.checks.ticks.children
    rows[rows.index(boxes(form)[name]) + 1].click()
    return form.checks.editor.fields


def saved(form, path="sales.yml"):
    form.save.click()
    assert "Saved" in form.status.value
    names = {check.title for check in read_file(Path(path)).checks()}
    assert names == {name for name, box in boxes(form).items() if box.value}
    return names


@pytest.mark.parametrize(("kind", "path"), [(3, "sales.yml"), (4, "sales.contract.yml")])
@pytest.mark.slow
def test_a_check_is_unticked_and_restored_with_a_save_each(form, kind, path):
    form.kind.value = kind
    boxes(form)[AVERAGE].value = False
    assert AVERAGE not in saved(form, path) and [p.name for p in Path().glob("*.yml")] == [path]
    boxes(form)[FILLED].value = False
    assert not {AVERAGE, FILLED} & saved(form, path)
    later = sodagen.ui(no_llm=True)
    later.table.value, later.kind.value = "sales.parquet", kind
    later.generate.click()
    assert not boxes(later)[AVERAGE].value
    boxes(later)[AVERAGE].value = True
    assert {AVERAGE, FILLED} & saved(later, path) == {AVERAGE}


def test_a_rule_typed_since_generate_is_saved_and_its_result_shown(form, capsys):
    form.rules.value = "amount < 55"
    assert "amount < 55, with few exceptions" in saved(form) and "rows (16.7%) break it" in form.remarks.value
    assert not capsys.readouterr().err


def test_another_table_is_never_saved_as_the_one_before(form):
    form.table.value = "fees.parquet"
    assert form.save.disabled and not boxes(form)
    assert "fee is always filled in" in saved(form, "fees.yml") and not Path("sales.yml").exists()


def test_an_edited_check_is_listed_as_it_stands_and_can_be_unticked(form):
    saved(form)
    Path("sales.yml").write_text(Path("sales.yml").read_text().replace(FILLED, "Mine"))
    form.generate.click()
    assert FILLED not in boxes(form) and "Edited, and kept" in listed(form)
    boxes(form)["Mine"].value = False
    assert not {"Mine", FILLED} & saved(form)


def test_checks_stand_by_column_with_limits_and_none_is_hidden(form, monkeypatch):
    count, rows = len(boxes(form)), listed(form)
    assert (
        rows.index("Whole table")
        < rows.index(">status<")
        < rows.index(">amount<")
        < rows.rindex("warns outside")
    )
    assert "fails above 0 rows" in rows and "kept as it is" not in rows
    monkeypatch.setattr(module, "AT_ONCE", count - 1)
    short = sodagen.ui(no_llm=True)
    short.table.value = "sales.parquet"
    short.generate.click()
    assert f"{count - 1} of {count}" in short.checks.more.description
    short.checks.more.click()
    assert len(boxes(short)) == count and short.checks.more.layout.display == "none"


def test_errors_are_text_in_the_forms_own_words(form):
    saved(form)
    form.table.value, form.path.value = "fees.parquet", "sales.yml"
    form.generate.click()
    assert "under File" in form.status.value and " -" not in form.status.value
    form.table.value = "<img src=x>.csv"
    form.generate.click()
    assert "There is no file" in form.status.value and "<img" not in form.status.value


@pytest.mark.slow
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_tour_and_the_form_in_jupyterlab(tmp_path, theme):
    folder = shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    with jupyterlab(folder, theme) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 6000})
        page.set_default_timeout(120_000)
        page.goto(address("tour.ipynb"))
        page.get_by_text("| Idle").wait_for()
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        for label, text in (("Table", "orders.csv"), ("File", "mine.yml")):
            page.locator(".jupyter-widgets").get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Generate").click()
        page.get_by_label(AVERAGE).uncheck()
        page.get_by_title(f"Change the limits of: {FILLED}").click()
        page.get_by_label("Fail above").fill("2")
        page.get_by_text("fails above 2 rows").wait_for()
        page.get_by_label("Day to try").fill("2025-05-14")
        page.get_by_role("button", name="Try", exact=True).click()
        page.get_by_text("That was a trial").wait_for()
        assert page.get_by_text("All rows are affected").is_visible()
        page.screenshot(path=tmp_path / "trial.png")
        page.get_by_label("Rules", exact=True).fill("quantity < 1000")
        page.get_by_role("button", name="Save", exact=True).click()
        page.get_by_text("checks in mine.yml").wait_for()
        page.screenshot(path=tmp_path / "tour.png")
        names = {check.name for check in read_file(folder / "mine.yml").checks()}
        assert "quantity < 1000" in names and AVERAGE not in names
        assert 'missing_count("amount") <= 2' in (folder / "mine.yml").read_text()
        assert is_legible(page.locator("div.sg td").first, theme)
        outputs = page.locator(".jp-OutputArea-output").all_inner_texts()
        assert all(text.strip() and "No such comm" not in text for text in outputs)


def test_a_tick_deletes_nothing_unseen_from_another_file(form):
    sodagen.suite("sales.parquet", no_llm=True).save("other.yml")
    boxes(form)[AVERAGE].value = False
    form.path.value = "other.yml"
    assert form.save.disabled and AVERAGE in saved(form, "other.yml")


MINE = "  - max(amount) < 1000: {name: Mine}\n  - max(amount) < 2000: {name: Mine too}\n"


def by_hand(old, new, path=Path("sales.yml")):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_saving_twice_deletes_no_more_than_was_unticked(form):
    saved(form)
    by_hand("  - schema:", f"{MINE}  - schema:")
    form.generate.click()
    boxes(form)["Mine"].value = False
    assert saved(form) == saved(form) and "Mine too" in saved(form) and "Mine" not in saved(form)


def test_the_ticks_of_an_earlier_save_do_not_undo_a_later_edit(form):
    boxes(form)[FILLED].value = False
    saved(form)
    by_hand("  - schema:", f'  - missing_count("amount") = 0: {{name: {FILLED}}}\n  - schema:')
    form.generate.click()
    assert boxes(form)[FILLED].value and FILLED in saved(form)


def test_nothing_is_saved_that_was_not_shown(form):
    ROWS.with_columns(tax=ROWS["amount"] / 5).write_parquet("sales.parquet")
    form.rules.value = "amount < 500"
    form.save.click()
    assert "Not saved yet" in form.status.value and not Path("sales.yml").exists()
    assert {"tax is always filled in", "amount < 500"} <= saved(form)


def test_another_format_is_shown_before_it_is_saved(form):
    sodagen.contract("sales.parquet", no_llm=True).without([AVERAGE]).save("sales.contract.yml")
    form.kind.value = 4
    assert not boxes(form)[AVERAGE].value and AVERAGE not in saved(form, "sales.contract.yml")


@pytest.mark.parametrize("moment", ["during", "just after"])
def test_a_box_that_is_unticked_during_a_save_waits_for_the_next(form, moment, monkeypatch):
    box, save = boxes(form)[AVERAGE], Generated.save
    if moment == "during":
        monkeypatch.setattr(Generated, "save", lambda self: setattr(box, "value", False) or save(self))
    form.save.click()
    box.value = False
    assert "not saved yet" in form.status.value.lower() and not boxes(form)[AVERAGE].value
    assert AVERAGE not in saved(form)


@pytest.mark.slow
def test_an_edited_rule_replaces_the_old_one(form):
    form.rules.value = "amount < 500"
    saved(form)
    form.rules.value = "amount < 600"
    assert {"amount < 500", "amount < 600"} & saved(form) == {"amount < 600"}
    form.generate.click()
    assert "amount < 500" not in boxes(form)


@pytest.mark.parametrize(("kind", "path"), [(3, "sales.yml"), (4, "sales.contract.yml")])
def test_with_everything_unticked_the_file_can_still_be_read(form, kind, path):
    form.kind.value = kind
    for box in boxes(form).values():
        box.value = False
    assert saved(form, path) == set()
    form.generate.click()
    for name in (AVERAGE, "Columns and their types are as expected"):
        boxes(form)[name].value = True
    assert len(saved(form, path)) == 2
    assert sodagen.run(path, LAST, no_store=True).outcome == "pass"


@pytest.mark.parametrize(("kind", "path"), [(3, "sales.yml"), (4, "sales.contract.yml")])
def test_a_limit_is_changed_tried_and_kept(form, kind, path):
    form.kind.value = kind
    limits_of(form, FILLED)["fail", "above"].value = "3"
    fields = limits_of(form, AVERAGE)
    assert "0 would warn" in form.checks.editor.chart.value and "<svg" in form.checks.editor.chart.value
    fields["warn", "above"].value = "1,5"
    limits_of(form, FILLED)
    form.save.click()
    assert "is not a number" in form.status.value and not Path(path).exists()
    fields["warn", "below"].value, fields["warn", "above"].value = "", "45"
    assert "40 would warn" in form.checks.editor.chart.value and form.day.value == LAST
    form.try_day.click()
    assert "1 of" in form.results.value and "arns above 45" in form.results.value
    assert not list(Path().glob("*.yml")) and not Path("sodagen.db").exists()
    saved(form, path)
    form.generate.click()
    limits = {check.name: check.limits for check in read_file(Path(path)).checks()}
    assert (limits[AVERAGE]["warn"], limits[FILLED]["fail"]) == (
        "<= 45",
        "<= 3",
    ) and "up to date" in form.status.value


@pytest.mark.parametrize(("kind", "path"), [(3, "sales.yml"), (4, "sales.contract.yml")])
@pytest.mark.slow
def test_the_schema_check_comes_back(form, kind, path):
    form.kind.value, name = kind, "Columns and their types are as expected"
    for is_wanted in (False, True, False, True):
        boxes(form)[name].value = is_wanted
        assert (name in saved(form, path)) == is_wanted
        form.generate.click()


def test_an_open_limit_by_hand_is_shown_as_it_was_written(form):
    saved(form)
    by_hand("  - schema:", "  - min(amount) > 0: {name: Mine}\n  - schema:")
    form.generate.click()
    assert "fails at or below 0<" in listed(form) and limits_of(form, "Mine")["fail", "below"].value == "0"


def test_a_tilde_is_the_home_folder(form, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    form.path.value = "~/mine.yml"
    (tmp_path / "home").mkdir()
    assert saved(form, tmp_path / "home" / "mine.yml") and not Path("~").exists()


def test_holidays_to_come_are_not_told_as_past_empty_days(form):
    form = sodagen.ui(no_llm=True, quiet_dates="2031-12-24,2031-12-25,2031-12-26")
    form.table.value = "sales.parquet"
    form.generate.click()
    assert "So far 0. There is room for 3" in listed(form)


def test_generating_again_leaves_no_widgets_behind(form):
    count = len(ipywidgets.widgets.widget._instances)
    for table in ("fees.parquet", "sales.parquet", "sales.parquet"):
        form.table.value = table
        form.generate.click()
        form.checks.search.value = "amount"
        form.checks.search.value = ""
    assert len(ipywidgets.widgets.widget._instances) == count


@pytest.mark.slow
def test_the_form_on_a_postgresql_table(postgres):
    postgres.load(ROWS, "sales")
    form = sodagen.ui(no_llm=True, **postgres.options)
    assert postgres.table in form.table.options
    form.table.value, form.path.value = postgres.table, "sales.yml"
    form.generate.click()
    form.try_day.click()
    assert f"{LAST}: 0 of" in form.results.value and AVERAGE in saved(form)


@pytest.mark.slow
def test_the_form_with_a_real_model(form, real_model):
    form = sodagen.ui(model_url=real_model, require_llm=True)
    form.table.value, form.rules.value = "sales.parquet", "amount is never negative"
    form.generate.click()
    assert "The model " in form.remarks.value and FILLED in saved(form) and ">Your rules<" in listed(form)


def test_changing_one_limit_leaves_an_open_end_of_the_other(form):
    saved(form)
    by_hand("  - schema:", "  - min(amount): {name: Mine, warn: when < 1, fail: when <= 0}\n  - schema:")
    form.generate.click()
    limits_of(form, "Mine")["warn", "below"].value = "2"
    saved(form)
    assert "warn: when < 2, fail: when <= 0" in Path("sales.yml").read_text()
