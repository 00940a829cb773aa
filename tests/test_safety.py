"""The promises of docs/privacy.md."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest
from fake_models import chats, ollama, picking
from tables import LAST, around, daily, one_of

import sodagen
from sodagen.common.files import save
from sodagen.formats.loading import parse_file
from sodagen.profiling.text_formats import passes_luhn
from sodagen.running.soda import Soda
from sodagen.settings.loading import load_settings
from sodagen.settings.model import Settings
from sodagen.sources.base import without_values
from sodagen.sources.opening import connect
from sodagen.sources.urls import source_label
from sodagen.sql.terms import native

RNG = random.Random(0)
NUMBERS = pl.Series([f"4{RNG.randrange(10**15):015}" for _ in range(100)])
SECRETS = {
    "email": [f"person{n}@corp{n}.example" for n in range(6)],
    "phone": [f"+1 415 555 01{n}7" for n in range(6)],
    "bare_phone": [79161234500 + 11 * n for n in range(6)],
    "card": NUMBERS.filter(passes_luhn(NUMBERS)).to_list(),
    "card_as_number": NUMBERS.filter(passes_luhn(NUMBERS)).cast(pl.Int64).to_list(),
    "customer_name": ["Zorblax", "Quenvira", "Thaddic"],
    "names": ["Olga Vetrenko", "Anna Quibbleton", "Иванов Сергей", "John Zazzle"],
    "rare_names": ["Tavish Okonkwo", "Ysolde Brandvold", "Ngozi Featherby", "Ulrich Q. Dray"],
    "mostly_harmless": ["web"] * 60 + ["shop"] * 60 + ["ask kim77@corp.example"],
    "iban": ["DE89370400440532013000", "GB29NWBK60161331926819"],
    "streets": ["12 Quillon Road", "7 Marrow Lane"],
    "initials": ["J. Zazzleby", "Петровых И.И.", "k.mensah"],
    "capitals": ["TAVISH BRAND", "NGOZI DRAYCOTT", "ULRICH FENN"],
    "address1": ["Rosecot", "Fernlea"],
    "salary": [73519, 88417, 91733, 64291],
    "birth_date": ["1971-03-17", "1988-11-23", "1964-07-29"],
}


@pytest.mark.parametrize("with_backtest", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_no_personal_value_reaches_any_output_or_prompt(http, capsys, tmp_path, with_backtest):
    hidden = {
        f"c{n}" if name not in ("customer_name", "address1", "salary", "birth_date") else name: values
        for n, (name, values) in enumerate(SECRETS.items())
    }
    columns = {
        name: one_of(
            *values,
            None,
            "broken" if isinstance(values[0], str) else None,
            weights=[99] * len(values) + [2, 1],
        )
        for name, values in hidden.items()
    }
    frame = daily(40, 50, amount=around(50, 9), given=one_of("Wibble", "Wobble"), **columns)
    server = http(ollama(picking(1)))
    options = {"ollama_host": server.url, "personal_columns": "given"}
    profile = sodagen.profile(frame, **options)
    outputs = [
        sodagen.suite(frame, **options),
        sodagen.contract(frame, **options),
        sodagen.plan(frame, **options),
    ]
    outputs += [profile, profile.to_json(), profile.to_csv()]
    outputs += [sodagen.backtest(frame, periods=2, **options)] if with_backtest else []
    outputs += [
        json.dumps([request.body for request in server.requests], ensure_ascii=False),
        capsys.readouterr(),
    ]
    outputs += [path.read_text() for path in (tmp_path / "cache").rglob("*.json")]
    everything = "\n".join(map(str, outputs))
    assert chats(server)
    values = {str(value) for values in SECRETS.values() for value in values} - {"web", "shop"}
    assert not [value for value in (*values, "Wibble", "kim77", "Vetrenko", "7916123") if value in everything]


def test_sources_are_only_read(postgres, tmp_path):
    duckdb.connect(tmp_path / "shop.duckdb").close()
    for options in (postgres.options, {"source": "duckdb:///shop.duckdb"}):
        with (
            connect(load_settings(**options)) as source,
            pytest.raises(sodagen.SodagenError, match="read-only"),
        ):
            source.rows(native("CREATE TABLE written (a INTEGER)"))


def test_duckdb_downloads_no_extension(tmp_path):
    duckdb.connect(tmp_path / "shop.duckdb").close()
    with connect(load_settings(source="duckdb:///shop.duckdb")) as source:
        assert source.rows(native("SELECT current_setting('autoinstall_known_extensions')")) == [(False,)]


def test_no_secret_is_in_the_output(postgres):
    postgres.load(daily(9, 9, amount=around(5, 1)))
    outputs = [
        make(postgres.table, no_llm=True, **postgres.options)
        for make in (sodagen.suite, sodagen.contract, sodagen.plan)
    ]
    everything = "\n".join(map(str, [*outputs, outputs[0].suite.settings]))
    assert "s3cret" not in everything and "tester" not in everything


@pytest.mark.parametrize(
    "url",
    [
        "sc://ann:hun;ter2@host/db",
        "sc://ann:hun?ter2@host/db?sslmode=require",
        "sc://host/db?user=ann@corp&password=hunter2",
        "sc://host/db?password=hun@ter2",
        "sc://host/db/;token=hun@ter2",
    ],
)
def test_the_store_knows_a_source_without_its_secrets(url):
    assert source_label(Settings(source=url)).rstrip("/") == "sc://host/db"


@pytest.mark.parametrize("error", ["Bad int64 value: kim77", "Invalid date: 'kim77'"])
def test_an_engines_error_loses_its_value(error):
    assert "kim77" not in without_values(error)


def test_a_failed_conversion_does_not_quote_the_value(engine):
    engine.load(daily(9, 9, note=one_of("kim77@corp.example")))
    with pytest.raises(sodagen.SodagenError) as raised:
        sodagen.plan(engine.table, where="CAST(note AS INTEGER) > 0", **engine.options)
    assert "kim77" not in str(raised.value)


OPEN_QUESTION = daily(9, 90, humidity=around(80, 4))


def test_no_proxy_no_redirect_and_no_stray_key(http, monkeypatch):
    elsewhere = http(lambda request: {})
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, elsewhere.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OLLAMA_API_KEY", "cloud-key")
    model = http(ollama(lambda *_: (307, b"", {"location": elsewhere.url})))
    sodagen.suite(OPEN_QUESTION, ollama_host=model.url)
    assert chats(model) and not elsewhere.requests
    assert not any("authorization" in request.headers for request in model.requests)


@pytest.mark.parametrize(
    ("model", "listed"), [("big:120b-Cloud", {}), ("big:cloud", {}), ("mine", {"remote_host": "elsewhere"})]
)
def test_a_cloud_model_must_be_asked_for_in_so_many_words(http, capsys, model, listed):
    server = http(ollama(picking(0), {"models": [{"name": model, **listed}]}))
    sodagen.suite(OPEN_QUESTION, ollama_host=server.url, model=model)
    assert not any(request.body for request in server.requests)
    assert "SODAGEN_ALLOW_CLOUD_MODEL" in capsys.readouterr().err
    sodagen.suite(OPEN_QUESTION, ollama_host=server.url, model=model, allow_cloud_model=True)
    assert any(request.body for request in server.requests)


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.slow
def test_sodas_telemetry_is_off(version):
    from sodagen.running import soda, worker

    module = "soda.telemetry.soda_telemetry" if version == 3 else "soda_core.telemetry.soda_telemetry"
    script = (
        f"import runpy; runpy.run_path({worker.__file__!r})['switch_telemetry_off']({version}); "
        f"import {module}; "
        "from opentelemetry import trace; print(type(trace.get_tracer_provider()).__name__)"
    )
    done = subprocess.run(
        [*soda.python_for(version, Settings()), "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "ProxyTracerProvider"


def test_a_check_that_was_not_evaluated_is_not_reported_as_passed(duck):
    duck.load(daily(9, 9, amount=around(5, 1)))
    with Soda(3, Settings()) as soda:
        file = parse_file("checks for t:\n  - nothing > 0:\n      nothing expression: MAX(amount + NULL)\n")
        assert [result.outcome for result in soda.scan(file, duck.data(3), LAST).results] == ["skipped"]


def test_a_file_is_written_whole_or_not_at_all(tmp_path, monkeypatch):
    (path := tmp_path / "checks.yml").write_text("edited by a person")

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(sodagen.ServiceError, match="the disk is full"):
        save({path: "new"}, force=True)
    assert [(found.name, found.read_text()) for found in tmp_path.iterdir()] == [
        ("checks.yml", "edited by a person")
    ]


@pytest.mark.slow
def test_the_same_rows_give_the_same_bytes_in_any_order_process_and_threads(orders):
    def generate(frame, number):
        frame.write_parquet("orders.parquet")
        command = [
            sys.executable,
            *["-m", "sodagen", "suite", "orders.parquet", "--no-llm", "--sample-rate", "0.5"],
        ]
        variables = dict.fromkeys(("PYTHONHASHSEED", "POLARS_MAX_THREADS"), number)
        return subprocess.run(command, capture_output=True, check=True, env=os.environ | variables).stdout

    assert generate(orders, "1") == generate(orders.sample(fraction=1, shuffle=True, seed=1), "4")
    assert list(Path().iterdir()) == [Path("orders.parquet")]
