"""What Snowflake's driver is given, for each way to log in. Its `connect` is a mock."""

from base64 import b64decode, b64encode
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import parse_qsl

import pytest
from emulators import private_key
from tools import Dbt

import sodagen
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import connect
from sodagen.table import Table

pytestmark = pytest.mark.warehouse  # for the driver
PROFILE = {"type": "snowflake", "account": "acme_eu", "user": "ann", "database": "SHOP", "schema": "SALES"}


@pytest.fixture
def logins(monkeypatch):
    """Gives the driver's arguments for our connection and for Soda's, from a dbt profile or from options."""
    monkeypatch.setattr("snowflake.connector.connect", driver := Mock())

    def both(profile=None, **options):
        if profile is not None:
            options["dbt_project"] = Dbt(output=PROFILE | profile).folder
        with connect(load_settings(**options)) as source:
            for_soda = source.for_soda(Table("T", (), "SALES", "SHOP"), 3, None)
        return driver.call_args.kwargs, for_soda["driver"]["arguments"]

    return both


@pytest.mark.parametrize("passphrase", [None, "open sesame"])
@pytest.mark.parametrize("is_pem", [True, False])
def test_a_key_that_stands_in_the_profile(logins, is_pem, passphrase):
    from cryptography.hazmat.primitives.serialization import load_der_private_key, load_pem_private_key

    pem = private_key(passphrase)
    expected = load_pem_private_key(pem.encode(), passphrase and passphrase.encode()).private_numbers()
    key = pem if is_pem else "".join(pem.splitlines()[1:-1])
    for login in logins({"private_key": key, "private_key_passphrase": passphrase, "password": "unused"}):
        assert load_der_private_key(b64decode(login["private_key"]), None).private_numbers() == expected
        assert "password" not in login
    with pytest.raises(sodagen.InputError, match="Cannot read the key in private_key"):
        logins({"private_key": key, "private_key_passphrase": "wrong"})


def test_a_key_in_the_home_folder(logins):
    for login in logins({"private_key_path": "~/keys/ann.p8", "private_key_passphrase": "open sesame"}):
        assert login["private_key_file"] == str(Path.home() / "keys/ann.p8")
        assert login["private_key_file_pwd"] == "open sesame" and "password" not in login


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        ({"authenticator": "jwt", "token": "abc"}, {"authenticator": "oauth", "token": "abc"}),
        ({"authenticator": "oauth", "token": "abc", "user": None}, {"token": "abc", "user": None}),
        ({"authenticator": "oauth", "token": "abc", "oauth_client_id": "id"}, {"token": "abc"}),
        ({"password": "p w", "token": "unused"}, {"password": "p w", "token": None, "account": "acme-eu"}),
        ({"authenticator": "externalbrowser"}, {"client_store_temporary_credential": True}),
        ({"authenticator": "username_password_mfa"}, {"client_request_mfa_token": True}),
        (
            {"host": "h.example", "port": 8443, "proxy_host": "p.example", "proxy_port": 3128},
            {"host": "h.example", "port": "8443", "proxy_host": "p.example", "proxy_port": "3128"},
        ),
    ],
)
def test_a_profile_means_what_it_does_to_dbt(logins, profile, expected):
    for login in logins(profile):
        assert {key: login.get(key) for key in expected} == expected


def test_only_a_token_needs_no_user(logins):
    assert logins(source="snowflake://acme/SHOP", token="abc")[0]["authenticator"] == "oauth"
    with pytest.raises(sodagen.InputError, match="not a URL like snowflake://user@"):
        logins(source="snowflake://acme/SHOP", password="p w")


def test_a_refresh_token_buys_an_access_token_for_each_connection(logins, http, monkeypatch):
    def answer(request):
        is_client = request.headers["authorization"] == f"Basic {b64encode(b'id:secret').decode()}"
        is_valid = dict(parse_qsl(request.body)) == {"grant_type": "refresh_token", "refresh_token": "abc"}
        if request.path == "/oauth/token-request" and is_client and is_valid:
            return {"access_token": f"access {len(server.requests)}"}
        return 400, {"error": "invalid_grant"}

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = http(answer)
    profile = {"host": "127.0.0.1", "port": server.server_port, "protocol": "http", "authenticator": "oauth"}
    profile |= {"oauth_client_id": "id", "oauth_client_secret": "secret", "token": "abc"}
    assert [login["token"] for login in logins(profile)] == ["access 1", "access 2"]
    with pytest.raises(sodagen.ServiceError, match="may have expired"):
        logins(profile | {"token": "old"})


def test_dates_are_text_in_iso_whatever_the_account_says(logins):
    for login in logins({"password": "p w"}):
        session = login["session_parameters"]
        assert (session["DATE_OUTPUT_FORMAT"], session["DATE_INPUT_FORMAT"]) == ("YYYY-MM-DD", "AUTO")
        assert session["TIMESTAMP_NTZ_OUTPUT_FORMAT"].startswith("YYYY-MM-DD HH24:MI:SS")
