"""The notebook form. Everything that it does is a call into the library."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from sodagen.errors import InputError, SodagenError
from sodagen.generating.generate import generate
from sodagen.generating.generated import Generated
from sodagen.generating.many import expand
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import name_of
from sodagen.table import checks_ending, dataset_name

PAGE = 50  # checks; a browser crawls under thousands of widgets


class Form(widgets.VBox):  # type: ignore[misc]
    def __init__(self, tables: Sequence[str], options: Mapping[str, Any]) -> None:
        self._options, self._unticked = options, set[str]()
        self.generated: Generated | None = None
        wide = widgets.Layout(width="40em")
        self.table = widgets.Combobox(
            description="Table", options=list(tables or _known_tables(options)), layout=wide
        )
        self.kind = widgets.ToggleButtons(description="Write", options=[("SodaCL", 3), ("Contract", 4)])
        self.rules = widgets.Textarea(description="Rules", placeholder="Your own, one a line", layout=wide)
        self.path = widgets.Text(
            description="File", placeholder="Named after the table, if left empty", layout=wide
        )
        self.generate = _button("Generate", self._generate)
        self.save = _button("Save", self._save, disabled=True)
        self.search = widgets.Text(description="Find", placeholder="A column or a word", layout=wide)
        self.page = widgets.BoundedIntText(1, min=1, max=1, description="Page")
        self.status, self.ticks = widgets.HTML(), widgets.VBox()
        for control in (self.search, self.page):
            control.observe(lambda _: self._show(), "value")
        buttons, paging = widgets.HBox([self.generate, self.save]), widgets.HBox([self.search, self.page])
        super().__init__(
            [self.table, self.kind, self.rules, self.path, buttons, self.status, paging, self.ticks]
        )

    @contextmanager
    def _telling(self, doing: str) -> Iterator[None]:
        self.status.value, self.generate.disabled = doing, True
        try:
            yield
        except SodagenError as error:
            self.status.value = f'<b style="color: #b42318; white-space: pre-wrap">{escape(str(error))}</b>'
        finally:
            self.generate.disabled, self.save.disabled = False, not self.generated

    def _generate(self) -> None:
        self.generated, self._unticked = None, set()
        with self._telling("Reading the table…"):
            if not (table := self.table.value.strip()):
                raise InputError("Pick a table, or type the path of a file.")
            rules = [line for line in self.rules.value.splitlines() if line.strip()]
            default = dataset_name(name_of(table)) + checks_ending(self.kind.value)
            path = Path(self.path.value.strip() or default)
            self.generated = generate(table, self.kind.value, {**self._options, "rule": rules}, path)
            self.status.value = escape(
                f"{path}: {self.generated.changes}. Untick what you do not want, and save."
            )
        self._show()

    def _show(self) -> None:
        wanted = self.search.value.casefold()
        checks = [
            c
            for c in (self.generated.checks if self.generated else ())
            if wanted in f"{c.name} {c.id}".casefold()
        ]
        self.page.max = max(1, -(-len(checks) // PAGE))
        for old in self.ticks.children:
            old.close()
        self.ticks.children = [
            self._tick(c.id, f"{c.name}. {c.evidence}") for c in checks[PAGE * (self.page.value - 1) :][:PAGE]
        ]

    def _tick(self, id_: str, text: str) -> widgets.Checkbox:
        box = widgets.Checkbox(
            id_ not in self._unticked, description=text, indent=False, layout={"width": "auto"}
        )
        box.observe(lambda _: self._unticked.symmetric_difference_update({id_}), "value")
        return box

    def _save(self) -> None:
        assert self.generated
        with self._telling("Saving…"):
            paths = self.generated.without(self._unticked).save(self.path.value.strip() or None)
            self.status.value = escape(f"Saved {', '.join(map(str, paths))}.")


def _button(text: str, action: Callable[[], None], disabled: bool = False) -> widgets.Button:
    button = widgets.Button(description=text, disabled=disabled, button_style="" if disabled else "primary")
    button.on_click(lambda _: action())
    return button


def _known_tables(options: Mapping[str, Any]) -> list[str]:
    with suppress(SodagenError):  # Generate will say what is wrong
        return expand(["*.*" if load_settings(**options).source else "./*"], options)
    return []
