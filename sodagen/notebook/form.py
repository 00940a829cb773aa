"""Pick a table, add rules, untick checks, save. What is saved is what is on screen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from sodagen.common.progress import captured
from sodagen.errors import InputError, SodagenError
from sodagen.generating.generate import generate
from sodagen.generating.generated import Generated
from sodagen.generating.many import expand
from sodagen.notebook.listing import Line, in_form_words, is_same_list, lines_of
from sodagen.reports.pages import render
from sodagen.settings.loading import load_settings
from sodagen.sources.opening import name_of
from sodagen.table import checks_ending, dataset_name

AT_ONCE = 100  # checks; a browser crawls under thousands of widgets


class Form(widgets.VBox):  # type: ignore[misc]
    def __init__(self, tables: Sequence[str], options: Mapping[str, Any]) -> None:
        self.generated: Generated | None = None
        self._options, self._lines, self._shown = options, list[Line](), AT_ONCE
        self._ticked: dict[tuple[str, str], bool] = {}  # where the person has chosen, and not saved yet
        self._boxes: dict[tuple[str, str], widgets.Checkbox] = {}
        self._saved_rules: dict[Path, list[str]] = {}  # those typed here, for each file
        self._is_current = False  # whether `generated` is for the fields as they are now
        wide = {"layout": {"width": "44em", "max_width": "99%"}, "style": {"description_width": "7em"}}
        self.table = widgets.Combobox(
            description="Table", options=list(tables or _known_tables(options)), **wide
        )
        self.kind = widgets.Dropdown(description="Write", options=[("SodaCL", 3), ("Contract", 4)], **wide)
        self.date_column = widgets.Text(description="Date column", placeholder="Found, if left empty", **wide)
        self.rules = widgets.Textarea(description="Rules", placeholder="Your own, one a line", **wide)
        self.path = widgets.Text(
            description="File", placeholder="Named after the table, if left empty", **wide
        )
        self.search = widgets.Text(description="Find", placeholder="A column or a word", **wide)
        self.generate = _button("Generate", self._generate, button_style="primary")
        self.save = _button("Save", self._save, disabled=True)
        self.more = _button("", self._show_more, layout={"width": "auto", "display": "none"})
        self.status, self.remarks, self.ticks = widgets.HTML(), widgets.HTML(), widgets.VBox()
        fields = [self.table, self.kind, self.date_column, self.rules, self.path]
        for field in fields:
            field.observe(self._changed, "value")
        self.search.observe(lambda _: self._show(), "value")
        buttons = widgets.HBox([self.generate, self.save])
        super().__init__([*fields, buttons, self.status, self.remarks, self.search, self.ticks, self.more])

    def _changed(self, change: Mapping[str, Any]) -> None:
        self._is_current = False
        # Ticks are about one table, and must delete nothing unseen from another file.
        is_other_file = change["owner"] in (self.path, self.kind) and self._file().is_file()
        had_checks = bool(self.generated)
        if change["owner"] is self.table or is_other_file:
            self._ticked, self.save.disabled = {}, True
            self._take(None)
        self._say("Generate shows the checks with this change." if self.generated else "")
        if change["owner"] is self.kind and had_checks:
            self._generate()

    def _say(self, text: str, is_error: bool = False) -> None:
        self.status.value = render("form", status=in_form_words(text), is_error=is_error)

    @contextmanager
    def _telling(self, doing: str) -> Iterator[None]:
        self._say(doing)
        self.generate.disabled = self.save.disabled = True
        try:
            with captured():
                yield
        except SodagenError as error:
            self._say(str(error), is_error=True)
        finally:
            self.generate.disabled, self.save.disabled = False, not self.generated

    def _file(self) -> Path:
        default = dataset_name(name_of(self.table.value.strip())) + checks_ending(self.kind.value)
        return Path(self.path.value.strip() or default)

    def _typed_rules(self) -> list[str]:
        return [rule for line in self.rules.value.splitlines() if (rule := line.strip())]

    def _fitted(self, restored: Sequence[str] = ()) -> Generated:
        if not (table := self.table.value.strip()):
            raise InputError("Pick a table, or type the path of a file.")
        given, typed = self._options.get("rule", ()), self._typed_rules()
        dated_by = self.date_column.value.strip() or self._options.get("date_column")
        rules = [*([given] if isinstance(given, str) else given), *typed]
        options = {**self._options, "rule": rules, "date_column": dated_by}
        ended = [rule for rule in self._saved_rules.get(self._file(), ()) if rule not in rules]
        return generate(table, self.kind.value, options, self._file(), restored=restored, ended_rules=ended)

    def _generate(self) -> None:
        with self._telling("Reading the table…"):
            self._take(None)
            self._take(generated := self._fitted())
            self._say(f"{generated.into}: {generated.changes}. Untick what you do not want, and save.")

    def _save(self) -> None:
        with self._telling("Saving…"):
            shown, ticks, rules = self._lines, dict(self._ticked), self._typed_rules()
            restored = [line.id for line in shown if not line.is_written and ticks.get(line.key)]
            is_ready = self._is_current and self.generated and not restored
            generated = self.generated if is_ready and self.generated else self._fitted(restored)
            if shown and not is_same_list(shown, lines_of(generated)):
                self._take(self._fitted() if restored else generated)
                self._say(
                    "Not saved yet: these are other checks than were shown. Look at them, and save again."
                )
                return
            unticked = {id_ for (id_, _), is_ticked in ticks.items() if not is_ticked}
            seen = {line.id for line in lines_of(generated) if line.is_written and line.key in ticks}
            generated = generated.without(unticked & seen)
            paths = ", ".join(map(str, generated.save()))
            self._saved_rules[self._file()] = rules
            # A box may have been clicked meanwhile.
            self._ticked = {key: tick for key, tick in self._ticked.items() if ticks.get(key) != tick}
            self._take(generated.as_saved())
            later = " What you ticked meanwhile is not saved yet." if self._ticked else ""
            self._say(f"Saved {len(generated.written):,} checks in {paths}.{later}")

    def _take(self, generated: Generated | None) -> None:
        self.generated, self._is_current = generated, bool(generated)
        self._lines = lines_of(generated) if generated else []
        remarks = generated and [next(generated.suite.header()), *map(in_form_words, generated.remarks)]
        self.remarks.value = render("form", remarks=remarks) if remarks else ""
        self._show()

    def _is_ticked(self, line: Line) -> bool:
        return self._ticked.get(line.key, line.is_written)

    def _show_more(self) -> None:
        self._shown += AT_ONCE
        self._show()

    def _show(self) -> None:
        wanted, rows = self.search.value.casefold(), list[widgets.Widget]()
        lines = [line for line in self._lines if wanted in f"{line.group} {line.name} {line.id}".casefold()]
        for group, own in groupby(lines[: self._shown], lambda line: line.group):
            rows.append(widgets.HTML(render("form", group=group)))
            for line in own:
                rows += self._tick(line), widgets.HTML(render("form", line=line))
        # The browser must let go of a widget before it is closed.
        old, self.ticks.children = self.ticks.children, rows
        self._boxes = {key: box for key, box in self._boxes.items() if box in rows}
        for widget in set(old).difference(rows):
            widget.close()
        self.more.description = (
            f"Show more: {min(self._shown, len(lines)):,} of {len(lines):,} checks are listed"
        )
        self.more.layout.display = None if len(lines) > self._shown else "none"

    def _tick(self, line: Line) -> widgets.Checkbox:
        """A check keeps its box, as a click may reach the kernel only after a save has listed them anew."""

        def chosen(change: Mapping[str, Any]) -> None:
            is_written = any(one.key == line.key and one.is_written for one in self._lines)
            if change["new"] != self._ticked.get(line.key, is_written):
                self._ticked[line.key] = change["new"]
                self._say("Not saved yet.")

        if not (box := self._boxes.get(line.key)):
            box = self._boxes[line.key] = widgets.Checkbox(
                self._is_ticked(line), description=line.name, indent=False, layout={"width": "auto"}
            )
            box.observe(chosen, "value")
        box.value = self._is_ticked(line)
        return box


def _button(text: str, action: Callable[[], None], **looks: Any) -> widgets.Button:
    button = widgets.Button(description=text, **looks)
    button.on_click(lambda _: action())
    return button


def _known_tables(options: Mapping[str, Any]) -> list[str]:
    with suppress(SodagenError):  # Generate will say what is wrong
        return expand(["*.*" if load_settings(**options).source else "./*"], options)
    return []
