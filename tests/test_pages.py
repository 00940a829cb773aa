import re
from pathlib import Path

import polars as pl
import pytest
from browsing import is_legible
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
    assert re.search(r"north \(3\d", page.text_content(".members"))
    assert is_legible(page.locator("td").first, theme)


def test_a_page_that_is_not_ours_is_not_replaced(cli):
    ODD.write_parquet("odd.parquet")
    Path("page.html").write_text("<p>mine")
    assert cli("report", "odd.parquet", "-o", "page.html", "--no-llm")[0] == 2


def test_notebook_displays_keep_markup_as_text(browse):
    shown = [make(ODD, no_llm=True)._repr_html_() for make in (sodagen.plan, sodagen.profile, sodagen.suite)]
    Path("cells.html").write_text("".join(shown), encoding="utf-8")
    page = browse("cells.html")
    assert not page.locator("img, #injected").count() and page.locator("div.sg:has(svg)").count() == 3
