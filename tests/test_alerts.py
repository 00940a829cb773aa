import email
import email.policy
import json
import logging
import subprocess
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import polars as pl
import pytest
import requests
from aiosmtpd.controller import Controller
from servers import PASSWORD, free_port
from tables import LAST, ago, around, changed, daily

import sodagen
from sodagen.recording.alerts import deliver, routes_of
from sodagen.recording.store.database import store_to_record_in
from sodagen.recording.store.recording import record_checks
from sodagen.running.results import Report, Result
from sodagen.settings.loading import load_settings

FORMULA = "=HYPERLINK(1) <!channel>"
PEOPLE = daily(
    30, 30, **{FORMULA: around(50, 5), "email": lambda rng, day: f"ann{rng.randrange(99)}@example.org"}
)
BROKEN = changed(
    changed(PEOPLE, FORMULA, None, pl.col(FORMULA) > 50), "email", pl.lit("bob@secret"), pl.col("day") == LAST
)


@pytest.fixture
def mail():
    """A real SMTP server. Gives its Apprise URL and the messages."""
    messages = []

    async def receive(server, session, envelope):
        messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=receive), hostname="127.0.0.1", port=free_port())
    server.start()
    yield f"mailto://127.0.0.1:{server.port}?from=sodagen@example.org&to=team@example.org", messages
    server.stop()


@pytest.fixture
def hook(http):
    server = http(lambda request: (server.status, {}))
    server.status, server.apprise = 200, f"json://robot:hunter2@127.0.0.1:{server.server_port}/"
    return server


def generate():
    PEOPLE.write_parquet("people.parquet")
    sodagen.suite("people.parquet", no_llm=True).save("people.yml")


def test_one_message_a_run_no_repeat_and_nothing_secret(postgres, mail, hook, cli, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    postgres.load(PEOPLE)
    Path(".env").write_text(
        f"SODAGEN_SOURCE={postgres.options['source']}\nSODAGEN_PASSWORD='{PASSWORD}'\n"
        f"SODAGEN_ALERT_URL={mail[0]}\nSODAGEN_ALERT_PAGER={hook.apprise}\nSODAGEN_LOG_QUERIES=queries.sql\n"
    )
    Path("sodagen.yml").write_text("tables:\n  t:\n    alerts: {pager: fail}\n")
    cli("suite", postgres.table, "--no-llm", "-o", "t.yml")
    postgres.load(BROKEN)
    said = [cli("run", "t.yml", "--from", ago(1), "--to", LAST) for _ in range(2)]
    assert [code for code, *_ in said] == [1, 1] and len(mail[1]) == len(hook.requests) == 1
    body = hook.requests[0].body["message"]
    assert "FAIL email is an email address" in body and str(ago(1)) in body and "<!channel>" not in body
    assert "WARN" not in body and "checks alarm with it" in mail[1][0].get_body().get_content()
    (attachment,) = (part for part in mail[1][0].walk() if part.get_filename() == "report.xlsx")
    cells = [
        cell for row in openpyxl.load_workbook(BytesIO(attachment.get_content()))["Checks"] for cell in row
    ]
    assert FORMULA in {cell.value for cell in cells} and "f" not in {cell.data_type for cell in cells}
    postgres.load(PEOPLE)
    assert cli("run", "t.yml", "--from", ago(1), "--to", LAST)[0] == 0
    assert hook.requests[1].body["type"] == "success" and "SOLVED" in mail[1][1].get_body().get_content()
    everything = repr(
        [
            said,
            caplog.text,
            body,
            mail[1][0].get_body().get_content(),
            [cell.value for cell in cells],
            Path("sodagen.db").read_bytes(),
            Path("queries.sql").read_text(),
        ]
    )
    assert [secret for secret in (PASSWORD, "hunter2", "bob@", "ann1") if secret in everything] == []


@pytest.mark.own_soda
def test_no_password_is_on_a_command_line(postgres, monkeypatch):
    postgres.load(PEOPLE)
    sodagen.contract(postgres.table, no_llm=True, **postgres.options).save("t.yml")
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(
        "subprocess.Popen",
        lambda command, **options: (
            commands.append((command, options.get("env"))) or start(command, **options)
        ),
    )
    monkeypatch.setenv("SODAGEN_PASSWORD", PASSWORD)
    assert sodagen.run("t.yml", LAST, source=postgres.options["source"]).exit_code == 0
    assert commands and PASSWORD not in repr(commands)


@pytest.mark.slow
def test_a_failed_delivery_is_told_and_tried_again(hook, cli, monkeypatch):
    generate()
    BROKEN.write_parquet("people.parquet")
    Path("sodagen.yml").write_text("alerts: {team: fail}\n")
    code, _, said = cli("run", "people.yml", "--date", LAST)
    assert code == 1 and "SODAGEN_ALERT_TEAM is not set" in said
    monkeypatch.setenv("SODAGEN_ALERT_TEAM", hook.apprise)
    hook.status = 500
    code, _, said = cli("run", "people.yml", "--date", LAST)
    assert code == 1 and "was not delivered" in said and "hunter2" not in said and sodagen.incidents()
    hook.status, tries = 200, len(hook.requests)
    for _ in range(2):
        assert not sodagen.run("people.yml", LAST).undelivered
    assert len(hook.requests) == tries + 1 and "FAIL email" in hook.requests[-1].body["message"]


def test_a_comparison_is_mailed_only_when_something_is_flagged(mail, monkeypatch):
    monkeypatch.setenv("SODAGEN_ALERT_URL", mail[0])
    assert not sodagen.compare(PEOPLE, LAST).flagged and not mail[1]
    for _ in range(2):
        sodagen.compare(changed(PEOPLE, FORMULA, 500, pl.col("day") == LAST), LAST)
    (message,) = mail[1]
    (attachment,) = (part for part in message.walk() if part.get_filename() == "report.xlsx")
    assert pl.read_excel(attachment.get_content()).row(0, named=True)["column_name"] == FORMULA


def test_a_message_is_cut_to_what_the_service_takes(hook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 250)
    monkeypatch.setenv("SODAGEN_ALERT_URL", hook.apprise)
    generate()
    BROKEN.write_parquet("people.parquet")
    sodagen.run("people.yml", start=ago(3), end=LAST)
    (request,) = hook.requests
    assert len(request.body["message"]) <= 250 and request.body["message"].endswith("see `sodagen incidents`")


def test_pagerduty_gets_no_event_for_a_solved_incident(http, monkeypatch):
    server = http(lambda request: (202, {}))
    monkeypatch.setattr("apprise.plugins.pagerduty.PAGERDUTY_API_LOOKUP", {"us": server.url})
    monkeypatch.setenv("SODAGEN_ALERT_URL", "pagerduty://integration@key")
    generate()
    for frame in (changed(PEOPLE, FORMULA, None, (pl.col(FORMULA) > 50) & (pl.col("day") == LAST)), PEOPLE):
        frame.write_parquet("people.parquet")
        assert not sodagen.run("people.yml", LAST).undelivered
    assert [one.body["event_action"] for one in server.requests] == ["trigger"] and not sodagen.incidents()


# Each service's URL, the field that has its key, and what marks a message that closes.
KEEPING_ALERTS_OPEN = {
    "ilert://il1api0123456789": ("alertKey", "RESOLVE"),
    "incidentio://01ABCDEFGHJKMNPQRSTVWXYZ01/token": ("deduplication_key", "resolved"),
    "splunk://route@key": ("entity_id", "RECOVERY"),
    "pagerduty://integration@key?action=map": ("dedup_key", "resolve"),
    "opsgenie://key": ("alias", "/close?identifierType=alias"),
    "jira://key": ("alias", "/close?identifierType=alias"),
}


@pytest.mark.parametrize("url", KEEPING_ALERTS_OPEN)
def test_a_solved_incident_closes_its_own_alert_and_no_other(url, monkeypatch):
    """These services cannot be had, so the requests are looked at and never sent."""
    (field, closing), sent = KEEPING_ALERTS_OPEN[url], []

    def send(session, request, **options):
        sent.append(request)
        reply = requests.Response()
        reply.status_code, reply.raw = 200 if "splunk" in url else 202, BytesIO(b'{"requestId": "1"}')
        return reply

    def run(**outcomes):
        settings = load_settings()
        store = store_to_record_in(settings)
        for table, outcome in outcomes.items():
            report = Report(f"{table}.yml", "file", table, LAST, (Result("Filled", outcome),))
            record_checks(store, report, routes_of(settings))
        assert deliver(store, settings) == []

    monkeypatch.setattr(requests.Session, "send", send)
    monkeypatch.setenv("SODAGEN_ALERT_URL", url)
    run(orders="fail", stock="fail")
    run(orders="pass", people="warn")
    orders, stock, solved, people = (f"{request.url} {request.body}" for request in sent)
    keys = [json.loads(sent[place].body)[field] for place in (0, 1, 3)]
    assert len(set(keys)) == 3 and [key in solved for key in keys] == [True, False, False]
    assert [closing in one for one in (orders, stock, solved, people)] == [False, False, True, False]
