import re
from pathlib import Path

import polars as pl
import pytest
from browsing import fits_a_phone, is_legible
from tables import LAST, ago, around, changed, daily, one_of

import sodagen

ROOT = Path(__file__).parents[1]
MARKUP = "<img src=x onerror=document.title='hacked'></script><b id=injected>"
ODD = daily(
    40,
    40,
    **{
        MARKUP: one_of("plain", MARKUP),
        "amount": around(50, 5),
        "email": one_of("ann@example.org", "bo@example.org"),
    },
)


def test_the_page_in_chromium(browse, cli):
    changed(ODD, "amount", None, pl.col("day") == ago(9)).with_columns(blob=pl.lit(b"x")).write_parquet(
        "odd.parquet"
    )
    for _ in range(2):
        assert (
            cli("report", "odd.parquet", "-o", "page.html", "--no-llm", "--rule", f"amount < {100 + _}")[0]
            == 0
        )
    page = browse("page.html")
    assert page.title() == "Data-quality checks for odd" and not page.locator("img, #injected").count()
    text = page.text_content("body")
    assert f"{MARKUP} is one of the known values" in text and f"{ago(9)} (amount)" in text
    assert (
        "blob: nothing checks its values" in text and "ann@example.org" not in Path("page.html").read_text()
    )
    average = page.locator(".check", has_text="Average amount is")
    average.locator("svg").hover(position={"x": 356, "y": 30})
    assert (
        re.fullmatch(rf"{LAST}: \d+(\.\d+)?", page.inner_text("#hover")) and str(LAST) in average.inner_text()
    )
    assert "alarms at" in text and "fails above 0 rows" in text and "So far" in text
    line, warn = (average.locator(part).first.bounding_box() for part in ("polyline", "rect.warn"))
    assert line["width"] > 300 and warn["y"] + warn["height"] <= line["y"] + 3
    page.fill("#find", "average AMOUNT")
    assert page.locator("details.column:visible").count() == 1


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_page_has_members_and_remarks_and_is_legible_in_both_themes(browse, theme, capsys):
    rows = daily(30, 300, store=one_of("north", "south", "east"), amount=around(50, 5))
    Path("page.html").write_text(sodagen.suite(rows, no_llm=True, segment_by="store").report())
    page, remarks = browse("page.html"), capsys.readouterr().err.splitlines()
    page.emulate_media(color_scheme=theme)
    assert remarks and all(remark.strip() in page.text_content("body") for remark in remarks)
    members = page.locator(".check", has_text="Average amount of each store").locator("tr", has_text="north")
    _, count, share, days, amount = members.locator("td").all_text_contents()
    assert 90 < float(count) < 110 and 30 < float(share) < 37 and days == "100" and 49 < float(amount) < 51
    assert is_legible(page.locator("td").first, theme) and fits_a_phone(page)


def test_a_page_that_is_not_ours_is_not_replaced(cli):
    ODD.write_parquet("odd.parquet")
    Path("page.html").write_text("<p>mine")
    assert cli("report", "odd.parquet", "-o", "page.html", "--no-llm")[0] == 2


def test_notebook_displays_keep_markup_as_text(browse):
    shown = [make(ODD, no_llm=True)._repr_html_() for make in (sodagen.plan, sodagen.profile, sodagen.suite)]
    Path("cells.html").write_text("".join(shown), encoding="utf-8")
    page = browse("cells.html")
    assert not page.locator("img, #injected").count() and page.locator("div.sg:has(svg)").count() == 3


@pytest.mark.parametrize(
    "words", [["odd.parquet"], ["checks/mine.yml"], ["odd.parquet", "--checks", "checks/mine.yml"]]
)
def test_the_page_shows_the_committed_file_with_its_edits(browse, cli, words):
    ODD.with_columns(salary=pl.col("amount") * 77.7).write_parquet("odd.parquet")
    (path := Path("checks/mine.yml")).parent.mkdir()
    sodagen.suite("odd.parquet", no_llm=True).without(["amount is always filled in"]).save(path)
    text = re.sub(
        r"(Average amount is as usual\s+warn: when not between )\S+ and \S+",
        r"\g<1>1 and 45",
        path.read_text(),
    )
    mine = "  - avg(amount) > 0: {name: Mine}\n  - avg(salary) > 0: {name: Pay}\n"
    mine += "  - invalid_count(EMAIL) = 0: {valid values: [Carla Jones]}\n  - missing_count("
    path.write_text(text.replace("  - missing_count(", mine, 1))
    assert cli("report", *words, "-o", "page.html")[0] == 0
    page = browse("page.html")
    average, own, pay = (
        page.locator(".check", has_text=name) for name in ("Average amount is", "Mine", "Pay")
    )
    assert (
        "warns outside 1 to 45" in average.text_content() and average.locator("circle.excluded").count() == 40
    )
    assert (
        "fails at or below 0 " in own.text_content()
        and own.locator("svg").count() == 1 > pay.locator("svg").count()
    )
    assert "Carla" not in page.content() and "In a trial" not in average.text_content()
    assert "Deleted: amount is always filled in" in page.inner_text(".notes")
    assert not page.locator(".check", has_text="amount is always filled in").count()
    assert all(words in average.text_content() for words in ("Why", "another unit", "Ordinary day"))
    assert page.locator(".values .tag").all_text_contents() == [MARKUP, "plain"]


def test_with_two_files_for_the_table_it_asks_which(cli):
    ODD.write_parquet("odd.parquet")
    for make in (sodagen.suite, sodagen.contract):
        make("odd.parquet", no_llm=True).save(f"{make.__name__}.yml")
    assert "Name one with --checks" in cli("report", "odd.parquet")[2]


def test_a_home_market_with_occasional_others_is_a_segment():
    rows = daily(
        60, 200, country=one_of("GB", "DE", "FR", "IE", weights=[600, 3, 3, 1]), amount=around(50, 5)
    )
    assert "Every country has rows" in sodagen.suite(rows, no_llm=True).yaml
