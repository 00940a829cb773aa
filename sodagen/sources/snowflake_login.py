"""The ways to log in to Snowflake, as arguments for its driver."""

from base64 import b64decode, b64encode
from typing import Any

import httpx
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.urls import Address

LOGIN_SECONDS = 20
UNREACHABLE = "Cannot connect to Snowflake. Check the account in SODAGEN_SOURCE."


def login_arguments(address: Address, settings: Settings) -> dict[str, Any]:
    """For one connection, as an access token that is fetched here lasts only minutes."""
    options = {key: value for key, value in address.options.items() if key != "oauth_client_id"}
    arguments: dict[str, Any] = {"account": address.host, "login_timeout": LOGIN_SECONDS, **options}
    if address.user:
        arguments["user"] = address.user
    if "authenticator" in options:
        # Or on Linux each connection would open the browser, or ask for a second factor, again.
        arguments |= {"client_store_temporary_credential": True, "client_request_mfa_token": True}
    if path := options.get("private_key_file"):
        passphrase = {"private_key_file_pwd": address.password} if address.password else {}
        return arguments | {"private_key_file": address.file(path), **passphrase}
    if settings.private_key:
        key = settings.private_key.get_secret_value().strip()
        return arguments | {"private_key": _decrypted(key, address.password)}
    if settings.token:
        token = settings.token.get_secret_value().strip()
        token = _access_token(address, token) if "oauth_client_id" in address.options else token
        return {"authenticator": "oauth", **arguments, "token": token}
    return arguments | {"password": address.password}


def unreadable_key(place: str) -> InputError:
    return InputError(
        f"Cannot read the key in {place}. If it is encrypted, put its passphrase in SODAGEN_PASSWORD."
    )


def _decrypted(text: str, passphrase: str) -> str:
    """As DER in Base64, which is the one form of text that the driver takes."""
    password = passphrase.encode() or None
    try:
        if text.startswith("-"):
            key = serialization.load_pem_private_key(text.encode(), password)
        else:
            key = serialization.load_der_private_key(b64decode(text), password)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise unreadable_key("private_key") from None
    form = serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return b64encode(key.private_bytes(*form)).decode()


def _access_token(address: Address, refresh_token: str) -> str:
    """From the server that the driver will connect to, and by the same proxy."""
    options = address.options
    host = options.get("host", f"{address.host}.snowflakecomputing.com")
    proxy = (
        f"http://{options['proxy_host']}:{options.get('proxy_port', 80)}" if "proxy_host" in options else None
    )
    try:
        reply = httpx.post(
            f"{options.get('protocol', 'https')}://{host}:{options.get('port', 443)}/oauth/token-request",
            data={"grant_type": "refresh_token", "refresh_token": refresh_token},
            auth=(options["oauth_client_id"], address.password),
            proxy=proxy,
            timeout=LOGIN_SECONDS,
        )
        return str(reply.json()["access_token"])
    except (httpx.HTTPError, httpx.InvalidURL):
        raise ServiceError(UNREACHABLE) from None
    except (ValueError, KeyError, TypeError):
        raise ServiceError(
            "Snowflake gave no access token for the refresh token, which may have expired. "
            "Check it, and the OAuth client's id and secret."
        ) from None
