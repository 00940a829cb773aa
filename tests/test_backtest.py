import polars as pl
import pytest
from engines import print_contract, print_sodacl
from tables import CREATED, LAST, ago, changed

import sodagen

pytestmark = pytest.mark.slow

HAND_WRITTEN = """
filter orders [day]:
  where: CAST(created_at AS DATE) = DATE '${CHECK_DATE}'
checks for orders [day]:
  - row_count > 60
  - missing_count(amount) = 0
"""


def test_the_later_periods_are_replayed_and_faults_are_caught(orders):
    result = sodagen.backtest(changed(orders, "sku", None, ago(5) == CREATED), no_llm=True)
    assert result.checks.endswith(f"to {ago(28)}")
    assert list(result.alarms) == [ago(age) for age in reversed(range(28))]
    assert result.false_alarms == 1 and result.alarms[ago(5)]["sku is always filled in"] == "fail"
    assert result.by_kind["nothing loaded"] == (4, 4)
    assert result.caught > 0.85 * len(result.tries) > 60
    assert result.unguarded == result.untried == []


def test_a_seed_gives_the_same_report(orders):
    first, second = (
        sodagen.backtest(frame, periods=3, seed=1, no_llm=True) for frame in (orders, orders.reverse())
    )
    assert first.to_dict() == second.to_dict()


def test_a_hand_written_file_is_scored_in_soda_and_the_source_is_untouched(orders, tmp_path):
    orders.select("created_at", "amount", "status").write_parquet(data := tmp_path / "orders.parquet")
    (file := tmp_path / "checks.yml").write_text(HAND_WRITTEN)
    before = data.read_bytes()
    result = sodagen.backtest(data, checks=file, periods=7)
    assert [period for period, alarms in result.alarms.items() if alarms] == [ago(1), LAST]
    assert result.unguarded == ["status"]
    assert data.read_bytes() == before


@pytest.mark.parametrize("printer", [print_sodacl, print_contract])
def test_a_file_for_postgresql_is_scored_too(postgres, orders, tmp_path, printer):
    suite = postgres.generate(orders.select("created_at", "amount").filter(ago(40) < CREATED), as_of=ago(2))
    (file := tmp_path / "checks.yml").write_text(printer(suite))
    result = sodagen.backtest(postgres.table, checks=file, periods=2, **postgres.options)
    assert result.false_alarms == 0
    assert result.by_kind["first value repeated"] == (4, 4)


def test_what_cannot_be_backtested(orders, tmp_path):
    with pytest.raises(sodagen.InputError, match="needs periods by a date"):
        sodagen.backtest(pl.DataFrame({"id": range(50)}))
    with pytest.raises(sodagen.InputError, match="There are 10 days of history"):
        sodagen.backtest(orders.filter(ago(10) < CREATED))
    (file := tmp_path / "checks.yml").write_text(HAND_WRITTEN)
    with pytest.raises(sodagen.InputError, match="The file checks orders, not data"):
        sodagen.backtest(orders, checks=file)
