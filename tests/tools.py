"""Real dbt and datacontract-cli, which `.ci/tools` installs."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
OUTCOMES = {"passed": "pass", "warning": "warn", "failed": "fail"}


def tool(name, program=None):
    if not (folder := os.environ.get("TEST_TOOLS")):
        pytest.skip("TEST_TOOLS is not set; .ci/tools installs them")
    return f"{folder}/{name}/bin/{program or name}"


def call(*command, **environment):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | QUIET | environment
    )


def write(files, folder="."):
    for name, text in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


class Dbt:
    """A project on DuckDB, on a PostgreSQL engine of the tests, or on what the profile's `output` says."""

    def __init__(self, files=(), postgres=None, folder="shop", output=None):
        self.folder, output = Path(folder).absolute(), output or {"type": "duckdb", "path": "shop.duckdb"}
        if postgres:
            output = {"type": "postgres", **postgres.connection, "schema": postgres.schema}
        profiles = {"shop": {"target": "dev", "outputs": {"dev": output}}}
        own = {"dbt_project.yml": "name: shop\nprofile: shop\n", "profiles.yml": yaml.dump(profiles)}
        write(own | dict(files), folder)

    def __call__(self, *words):
        done = call("env", "-C", self.folder, tool("dbt"), *words)
        assert done.returncode < 2 and "eprecat" not in done.stdout, done.stdout[-3000:]
        return done

    def build(self, frame, name="orders"):
        frame.write_parquet(self.folder / f"{name}.parquet")
        model = f"{{{{ config(materialized='table') }}}} select * from '{name}.parquet'"
        write({f"models/{name}.sql": model}, self.folder)
        assert not (done := self("run", "-s", name)).returncode, done.stdout

    def outcomes(self, period=None, *words):
        """By the check's id, or for a person's test its name."""
        self("test", *(["--vars", f"check_date: {period}"] if period else []), *words)
        results = json.loads((self.folder / "target/run_results.json").read_text())["results"]
        assert not [one["message"] for one in results if one["status"] == "error"]
        names = (one["unique_id"].split(".")[2] for one in results)
        return {
            name.partition("__")[2] or name: one["status"] for name, one in zip(names, results, strict=True)
        }


def contract_outcomes(path, **environment):
    """The exit code of `datacontract test`, and what did not pass. It cannot check the types in a file."""
    done = call(
        tool("datacontract"), "test", path, "--output", "found.json", "--output-format", "json", **environment
    )
    checks = json.loads(Path("found.json").read_text())["checks"]
    assert len(checks) > 5, done.stdout
    problems = [
        one for one in checks if one["result"] != "passed" and "not supported yet" not in str(one["reason"])
    ]
    assert all(one["result"] in OUTCOMES for one in problems), problems
    return done.returncode, {(one["name"], OUTCOMES[one["result"]]) for one in problems}
