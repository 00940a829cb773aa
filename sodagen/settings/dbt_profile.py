"""The connection that a dbt project has in `profiles.yml`, as our settings."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from sodagen.common.yaml_text import read_mapping
from sodagen.errors import InputError, did_you_mean

WAY_OUT = "Correct it, or give --source."
# For each adapter: the keys of the host, those of the URL's path, and our options with their keys.
ADAPTERS: Mapping[str, tuple[str, tuple[str, ...], Mapping[str, str]]] = {
    "postgres": (
        "host",
        ("database",),
        {key: key for key in ("sslmode", "sslrootcert", "sslcert", "sslkey")},
    ),
    "mysql": ("server", ("schema",), {}),
    "mariadb": ("server", ("schema",), {}),
    "clickhouse": ("host", ("schema",), {"verify": "verify"}),
    "trino": ("host", ("database", "schema"), {"http_scheme": "http_scheme", "verify": "cert"}),
    **dict.fromkeys(
        ("sqlserver", "fabric", "synapse"),
        ("host", ("database", "schema"), {key: key for key in ("driver", "authentication", "verify")}),
    ),
    **dict.fromkeys(
        ("hive", "impala"),
        ("host", ("schema",), {"auth": "auth", "ssl": "use_ssl", "http_path": "http_path"}),
    ),
    "athena": (
        "region_name",
        ("schema",),
        {"work_group": "work_group", "staging_dir": "s3_staging_dir", "catalog": "database"},
    ),
    "bigquery": ("database", ("schema",), {"location": "location", "billing_project": "execution_project"}),
    "snowflake": (
        "account",
        ("database", "schema"),
        {key: key for key in ("warehouse", "role", "authenticator", "oauth_client_id")}
        | {key: key for key in ("host", "port", "protocol", "proxy_host", "proxy_port")}
        | {"private_key_file": "private_key_path"},
    ),
}
SYNONYMS = {
    **dict.fromkeys(("dbname", "catalog", "project"), "database"),
    **{"pass": "password", "dataset": "schema", "username": "user", "jwt_token": "token"},
}


def project_settings(project: Path) -> dict[str, Any]:
    if not (path := project / "dbt_project.yml").is_file():
        raise InputError(f"{project} has no dbt_project.yml. Name the folder of a dbt project.")
    return read_mapping(path)


def connection_of(project: Path, target: str | None) -> dict[str, Any]:
    """Empty if there is no `profiles.yml`."""
    name = project_settings(project).get("profile")
    folders = [Path(own)] if (own := os.environ.get("DBT_PROFILES_DIR")) else [project, Path.home() / ".dbt"]
    if not (path := next((p for folder in folders if (p := folder / "profiles.yml").is_file()), None)):
        return {}
    try:
        profile = read_mapping(path)[_rendered(name, path)]
        target = target or os.environ.get("DBT_TARGET") or _rendered(profile.get("target", "default"), path)
        if target not in profile["outputs"]:
            raise InputError(
                f"{path} has no target {target}.{did_you_mean(target, profile['outputs'])} {WAY_OUT}"
            )
        stated = profile["outputs"][target].items()
        output = {SYNONYMS.get(k, k): _rendered(v, path) for k, v in stated if isinstance(v, str | int)}
        output = IN_OUR_TERMS.get(output["type"], dict)(output)
        secrets = {key: output[key] for key in ("password", "token", "private_key") if output.get(key)}
        return {"source": _url(output), "source_folder": project, **secrets}
    except (KeyError, TypeError, AttributeError) as error:
        lacks = error.args[0] if isinstance(error, KeyError) else "the form of a dbt profile"
        raise InputError(f"{path} lacks {lacks}. {WAY_OUT}") from None


def _as_dbt_snowflake(output: Mapping[str, str]) -> dict[str, str]:
    """With only the secrets that dbt's adapter would use, under the names of our settings."""
    own = {key: value for key, value in output.items() if value}
    own["account"] = own["account"].replace("_", "-")
    authenticator = own.get("authenticator")
    if (authenticator or "").lower() == "workload_identity":
        raise InputError("sodagen cannot log in by the `workload_identity` in dbt's profile. Give --source.")
    if authenticator == "jwt":
        own["authenticator"] = "oauth"
    if authenticator not in ("oauth", "jwt", "programmatic_access_token"):
        own["token"] = ""
    if authenticator == "oauth" and "oauth_client_id" in own and "oauth_client_secret" in own:
        own["password"] = own["oauth_client_secret"]
    else:
        own["oauth_client_id"] = ""
    if "private_key" in own or "private_key_path" in own:
        own["password"] = own.get("private_key_passphrase", "")
    return own


def _as_dbt_sqlserver(output: Mapping[str, str]) -> dict[str, str]:
    own = {
        {"server": "host", "UID": "user", "PWD": "password"}.get(key, key): value
        for key, value in output.items()
    }
    login = own.pop("authentication", "sql").lower().removeprefix("activedirectory")
    if login not in ("sql", "password", "serviceprincipal", "interactive", "integrated", "msi"):
        raise InputError(f"sodagen cannot log in by the `{login}` in dbt's profile. Give --source.")
    if login == "serviceprincipal":
        own |= {"user": own["client_id"], "password": own["client_secret"]}
    own |= {"verify": "false"} if own.get("trust_cert", "").lower() == "true" else {}
    return own | ({} if login == "sql" else {"authentication": f"ActiveDirectory{login}"})


def _as_dbt_hive(output: Mapping[str, str]) -> dict[str, str]:
    login = {"ldap": "LDAP", "kerberos": "GSSAPI", "gssapi": "GSSAPI"}.get(
        output.get("auth_type", "").lower(), ""
    )
    return {**output, "auth": login}


def _as_dbt_athena(output: Mapping[str, str]) -> dict[str, str]:
    if named := next(
        (key for key in ("aws_profile_name", "aws_access_key_id", "assume_role_arn") if output.get(key)), None
    ):
        raise InputError(
            f"sodagen cannot take the `{named}` in dbt's profile. Set AWS's own variables, and give --source."
        )
    return dict(output)


IN_OUR_TERMS: Mapping[str, Callable[[Mapping[str, str]], dict[str, str]]] = {
    "snowflake": _as_dbt_snowflake,
    "athena": _as_dbt_athena,
    **dict.fromkeys(("hive", "impala"), _as_dbt_hive),
    **dict.fromkeys(("sqlserver", "fabric", "synapse"), _as_dbt_sqlserver),
}


def _url(output: Mapping[str, str]) -> str:
    if (adapter := output["type"]) == "duckdb":
        path = output.get("path", ":memory:")
        return "" if path == ":memory:" else f"duckdb:///{quote(path)}"
    if adapter not in ADAPTERS:
        raise InputError(f"sodagen cannot take a connection of type {adapter} from dbt. Give --source.")
    # Other credentials than the profile's may see other rows.
    if adapter == "bigquery" and (output.get("method") != "oauth" or "impersonate_service_account" in output):
        raise InputError(
            "Of BigQuery's profiles, only plain `method: oauth` can be used. "
            "Set GOOGLE_APPLICATION_CREDENTIALS, and give --source bigquery://project/dataset."
        )
    if adapter == "postgres" and output.get("role"):
        raise InputError(
            "sodagen cannot take on the `role` in dbt's profile. Give --source, with a user who may read."
        )
    host, levels, options = ADAPTERS[adapter]
    is_secure = adapter == "clickhouse" and output.get("secure", "").lower() == "true"
    scheme = "clickhouses" if is_secure else adapter
    user = f"{quote(output['user'], safe='')}@" if "user" in output else ""
    has_port = "port" in output and "port" not in options and output.get("driver") != "native"
    port = f":{output['port']}" if has_port else ""
    path = "/".join(quote(output[level], safe="") for level in levels)
    query = urlencode({ours: output[key] for ours, key in options.items() if output.get(key)})
    return f"{scheme}://{user}{quote(output[host], safe='')}{port}/{path}?{query}".rstrip("?")


def _rendered(value: object, path: Path) -> str:
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    def env_var(name: str, default: object = None) -> object:
        if (found := os.environ.get(name, default)) is None:
            raise InputError(f"{path} needs the variable {name}. Set it, or give --source.")
        return found

    jinja = SandboxedEnvironment(undefined=StrictUndefined)
    jinja.filters |= dict.fromkeys(("as_text", "as_number", "as_bool", "as_native"), str)
    try:
        return jinja.from_string(str(value)).render(env_var=env_var)
    except (TemplateError, ArithmeticError, ValueError):  # its message may quote a password
        raise InputError(f"{path} has a template that is more than env_var(). Give --source.") from None
