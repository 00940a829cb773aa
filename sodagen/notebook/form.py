"""Pick a table, add rules, change and try the checks, save. What is saved is what is on screen."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ipywidgets as widgets

from sodagen.checks.grains import day_in
from sodagen.common.files import save
from sodagen.common.progress import captured
from sodagen.common.text import counted
from sodagen.errors import InputError, SodagenError
from sodagen.formats.finding import files_for
from sodagen.generating.generate import generate
from sodagen.generating.generated import Generated
from sodagen.generating.listing import RULES, Line
from sodagen.generating.many import expand
from sodagen.notebook.checklist import Checklist
from sodagen.notebook.wording import in_form_words
from sodagen.reports.pages import render
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import name_of
from sodagen.table import checks_ending, dataset_name

SODAS = [
    ("Soda 3, which is open source. Take this if unsure", 3),
    ("Soda 4, if your team already uses it", 4),
]
GRAINS = [
    ("As often as suits the table", ""),
    *((f"One {name} at a time", name) for name in ("hour", "day", "week", "month")),
]


class Form(widgets.VBox):  # type: ignore[misc]
    def __init__(self, tables: Sequence[str], options: Mapping[str, Any]) -> None:
        self.generated: Generated | None = None
        self._options = options
        self._saved_rules: dict[Path, list[str]] = {}  # those typed here, for each file
        self._is_current = False  # whether `generated` is for the fields as they are now
        wide = {"layout": {"width": "44em", "max_width": "99%"}, "style": {"description_width": "7em"}}
        known = list(tables or _known_tables(options))
        self.table = widgets.Combobox(
            description="Table", placeholder="The table or data file to check", options=known, **wide
        )
        self.date_column = widgets.Text(
            description="Date column",
            placeholder="The date that each row belongs to. Found, if left empty",
            **wide,
        )
        self.grain = widgets.Dropdown(description="Check", options=GRAINS, **wide)
        self.rules = widgets.Textarea(
            description="Rules", placeholder="What must hold in every row, one a line: amount > 0", **wide
        )
        self.kind = widgets.Dropdown(description="Run with", options=SODAS, **wide)
        self.path = widgets.Text(
            description="File",
            placeholder="Where the checks go. Named after the table, if left empty",
            **wide,
        )
        self.day = widgets.DatePicker(description="Day to try", style=wide["style"], layout={"width": "19em"})
        self.generate = _button(
            "Generate",
            "Read the table and list its checks. Nothing is saved",
            self._generate,
            button_style="primary",
        )
        self.try_day = _button(
            "Try", "Run the listed checks on that day. Nothing is saved or sent", self._try, disabled=True
        )
        self.save = _button("Save", "Write the ticked checks to the file", self._save, disabled=True)
        self.status, self.results, self.remarks = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.checks = Checklist(self._edited)
        fields = [self.table, self.date_column, self.grain, self.rules, self.kind, self.path]
        for field in fields:
            field.observe(self._changed, "value")
        buttons = widgets.HBox(
            [self.generate, self.day, self.try_day, self.save], layout={"flex_flow": "row wrap"}
        )
        super().__init__([*fields, buttons, self.status, self.results, self.remarks, self.checks])
        self._say("Pick a table, and press Generate.")

    def _changed(self, change: Mapping[str, Any]) -> None:
        self._is_current, self.results.value = False, ""
        # Ticks are about one table, and must delete nothing unseen from another file.
        is_other_file = change["owner"] in (self.path, self.kind) and self._file().is_file()
        had_checks = bool(self.generated)
        if change["owner"] is self.table or is_other_file:
            self.checks.ticked, self.checks.limits, self.day.value = {}, {}, None
            self._take(None)
        elif change["owner"] in (self.date_column, self.grain):  # limits are for one kind of period
            self.checks.limits = {}
            self._take(None)
        self._say("Generate shows the checks with this change." if had_checks else "")
        if change["owner"] is self.kind and had_checks:
            self._generate()

    def _edited(self) -> None:
        self.results.value = ""
        self._say("Not saved yet.")

    def _say(self, text: str, is_error: bool = False) -> None:
        self.status.value = render("form", status=in_form_words(text), is_error=is_error)

    @contextmanager
    def _telling(self, doing: str) -> Iterator[None]:
        self._say(doing)
        self.generate.disabled = self.save.disabled = self.try_day.disabled = True
        try:
            with captured():
                yield
        except SodagenError as error:
            self._say(str(error), is_error=True)
        finally:
            self.generate.disabled = False
            self.save.disabled = self.try_day.disabled = not self.generated

    def _file(self) -> Path:
        if given := self.path.value.strip():
            return Path(os.path.expanduser(given))  # noqa: PTH111 (Path's may raise)
        name = name_of(self.table.value.strip())
        default = Path(dataset_name(name) + checks_ending(self.kind.value))
        with suppress(SodagenError):  # Generate will say what is wrong
            found = files_for(name, load_settings(**self._options).project)
            own = [
                path for path, file in found if file.version == self.kind.value and path.name == default.name
            ]
            return own[0] if len(own) == 1 else default
        return default

    def _typed_rules(self) -> list[str]:
        return [rule for line in self.rules.value.splitlines() if (rule := line.strip())]

    def _fitted(self, restored: Sequence[str] = ()) -> Generated:
        if not (table := self.table.value.strip()):
            raise InputError("Pick a table, or type the path of a file.")
        given, typed = self._options.get("rule", ()), self._typed_rules()
        rules = [*([given] if isinstance(given, str) else given), *typed]
        chosen = {"date_column": self.date_column.value.strip(), "grain": self.grain.value}
        options = {**self._options, "rule": rules} | {name: value for name, value in chosen.items() if value}
        ended = [rule for rule in self._saved_rules.get(self._file(), ()) if rule not in rules]
        return generate(table, self.kind.value, options, self._file(), restored=restored, ended_rules=ended)

    def _generate(self) -> None:
        with self._telling("Reading the table…"):
            self.generated, self.results.value = None, ""
            try:
                self.generated = self._fitted()
            finally:
                self._take(self.generated)
            periods = self.generated.suite.plan.periods
            self.day.value = self.day.value or (day_in(periods[-1]) if periods else None)
            changes = f"{self.generated.into}: {self.generated.changes}"
            self._say(f"{changes}. Untick what you do not want, change limits, try a day, and save.")

    def _on_screen(self, doing: str) -> Generated | None:
        """With the person's ticks and limits. None if there are other checks now, which it shows."""
        if problem := self.checks.editor.problem:
            raise InputError(problem)
        shown, ticks, limits = self.checks.lines, dict(self.checks.ticked), dict(self.checks.limits)
        restored = [line.id for line in shown if not line.is_written and ticks.get(line.key)]
        is_ready = self._is_current and self.generated and not restored
        generated = self.generated if is_ready and self.generated else self._fitted(restored)
        if shown and _alarms(shown, restored) != _alarms(generated.lines, restored):
            self._take(self._fitted() if restored else generated)
            self._say(f"Not {doing} yet: these are other checks than were shown. Look at them first.")
            return None
        written = [line for line in generated.lines if line.is_written]
        generated = generated.with_limits(
            {line.id: limits[line.key] for line in written if line.key in limits}
        )
        return generated.without([line.id for line in written if ticks.get(line.key) is False])

    def _try(self) -> None:
        from sodagen.daily_run.files import run_files  # it loads the store's libraries
        from sodagen.daily_run.runner import Request

        with (
            self._telling("Running the checks. The first time, Soda is fetched…"),
            TemporaryDirectory() as folder,
        ):
            if generated := self._on_screen("tried"):
                save(generated.texts(path := Path(folder, self._file().name)), force=True)
                days = [self.day.value] if self.day.value and generated.suite.plan.calendar else []
                run = run_files([path], Request(days), {**self._options, "no_store": True, "publish": False})
                self.results.value = render("form", reports=run.reports)
                self._say("That was a trial: nothing is saved, recorded or sent.")

    def _save(self) -> None:
        with self._telling("Saving…"):
            checks, rules = self.checks, self._typed_rules()
            ticks, limits = dict(checks.ticked), dict(checks.limits)
            if not (generated := self._on_screen("saved")):
                return
            paths = ", ".join(map(str, generated.save()))
            self._saved_rules[self._file()] = rules
            # A box may have been clicked meanwhile.
            checks.ticked = {key: tick for key, tick in checks.ticked.items() if ticks.get(key) != tick}
            checks.limits = {key: own for key, own in checks.limits.items() if limits.get(key) != own}
            self._take(generated.as_saved())
            later = " What you changed meanwhile is not saved yet." if checks.ticked or checks.limits else ""
            self._say(f"Saved {counted(len(generated.written), 'check')} in {paths}.{later}")

    def _take(self, generated: Generated | None) -> None:
        self.generated, self._is_current = generated, bool(generated)
        remarks = generated and [next(generated.suite.header()), *map(in_form_words, generated.remarks)]
        self.remarks.value = render("form", remarks=remarks) if remarks else ""
        self.checks.take(*(generated.lines, generated.suite.plan.periods) if generated else ([],))
        self.save.disabled = self.try_day.disabled = not generated


def _alarms(lines: Sequence[Line], restored: Sequence[str]) -> dict[tuple[str, str], object]:
    """But for the rules, which the person has typed and so has seen."""
    return {
        line.key: line.bands if line.id not in restored else None for line in lines if line.group != RULES
    }


def _button(text: str, tooltip: str, action: Callable[[], None], **looks: Any) -> widgets.Button:
    button = widgets.Button(description=text, tooltip=tooltip, **looks)
    button.on_click(lambda _: action())
    return button


def _known_tables(options: Mapping[str, Any]) -> list[str]:
    with suppress(SodagenError):  # Generate will say what is wrong
        return expand(["*.*" if load_settings(**options).source else "./*"], options)
    return []
