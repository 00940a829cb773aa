"""Writes the two references that come from the code: `python -m tests.references`."""

import json
from pathlib import Path

from typer.main import get_command

from sodagen.cli.app import app
from sodagen.cli.options import PANELS, PROJECT
from sodagen.settings.model import DERIVED, SECRETS, Settings
from sodagen.settings.project import CONFIG_FILES

ROOT = Path(__file__).parents[1]
SHARED = {"Project": PROJECT, **PANELS}


def json_schema():
    """What `sodagen.schema.json` holds."""
    section = Settings.model_json_schema()
    definitions = section.pop("$defs")
    for name in (*SECRETS, *DERIVED):
        del section["properties"][name]
    tables = {
        "type": "object",
        "additionalProperties": {"anyOf": [{"$ref": "#/$defs/Table"}, {"type": "null"}]},
    }
    shared = {name: {"$ref": f"#/$defs/Table/properties/{name}"} for name in section["properties"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": CONFIG_FILES[0],
        "type": "object",
        "additionalProperties": False,
        "properties": {**shared, "tables": tables},
        "$defs": {"Table": section, **definitions},
    }


def commands(group=None, words=()):
    for name, command in (group or get_command(app)).commands.items():
        yield (*words, name), command
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))


def spelling(parameter):
    is_option = parameter.param_type_name == "option"
    value = "" if getattr(parameter, "is_flag", False) else parameter.metavar or ""
    return "`" + f"{', '.join(parameter.opts) * is_option} {value}".strip().replace("|", " or ") + "`"


def command_reference():
    """Names only: `--help` says what each option means."""
    lines = [
        "# Commands",
        "",
        "`sodagen COMMAND --help` explains each option.",
        "[`.env.example`](../.env.example) also explains the shared ones.",
        "",
        "| Command | Does | Takes | Shared options |",
        "|---|---|---|---|",
    ]
    panels = {}
    for words, command in commands():
        own, groups = [], {}
        for parameter in (one for one in command.params if not getattr(one, "hidden", False)):
            panel = getattr(parameter, "rich_help_panel", None)
            (groups.setdefault(panel, []) if panel in SHARED else own).append(spelling(parameter))
        panels |= groups
        lines.append(f"| `{' '.join(words)}` | {command.help} | {', '.join(own)} | {', '.join(groups)} |")
    lines += ["", "## Shared options", "", "| Group | Options |", "|---|---|"]
    lines += [f"| {name} | {', '.join(options)} |" for name, options in panels.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (ROOT / "docs" / "commands.md").write_text(command_reference())
    (ROOT / "sodagen.schema.json").write_text(json.dumps(json_schema(), indent=1) + "\n")
