"""From a template in `prompts/` to chat messages."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError, Undefined
from jinja2.sandbox import SandboxedEnvironment

from sodagen.errors import InputError
from sodagen.llm.backends import Message

PACKAGE = Path(__file__).parents[1]
# A wheel has them inside the package, a checkout beside it.
SHIPPED = (PACKAGE / "prompts", PACKAGE.parent / "prompts")
# Past its context, Ollama drops the examples and instructions without a word.
LONGEST_PROMPT = 7000


def _as_json(value: Any) -> str:
    """On one line and in quotes, so that nothing from a table can pass for a turn of ours."""
    return (
        str(value)
        if isinstance(value, Undefined)
        else json.dumps(value, ensure_ascii=False).replace("<|", "< |")
    )


class Prompts:
    def __init__(self, folder: Path | None) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"There is no folder of prompts at {folder}.")
        loader = FileSystemLoader([folder, *SHIPPED] if folder else SHIPPED, encoding="utf-8-sig")
        self._templates = SandboxedEnvironment(
            loader=loader, undefined=StrictUndefined, finalize=_as_json, trim_blocks=True
        )

    def render(self, question: str, facts: Mapping[str, Any]) -> list[Message]:
        try:
            text = self._templates.get_template(f"{question}.jinja").render(facts)
        except (TemplateError, UnicodeError, TypeError) as error:
            raise InputError(
                f"The prompt {question}.jinja is broken: {error}. It may use {', '.join(facts)}."
            ) from None
        if len(text) > LONGEST_PROMPT:
            raise InputError(
                f"The prompt {question}.jinja comes to over {LONGEST_PROMPT:,} characters. Shorten it."
            )
        pieces = ["user", *re.split(r"(?m)^\[(system|user|assistant)\]$", text)]
        turns = zip(pieces[::2], pieces[1::2], strict=True)
        return [{"role": role, "content": content.strip()} for role, content in turns if content.strip()]
