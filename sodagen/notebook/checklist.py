"""The form's list of checks. Each keeps its widgets, as a notebook holds all that are not closed."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

import ipywidgets as widgets

from sodagen.checks.check import Limits
from sodagen.generating.listing import Line
from sodagen.notebook.limits import LimitEditor
from sodagen.reports.pages import render

AT_ONCE = 100  # checks; a browser crawls under thousands of widgets
Key = tuple[str, str]


class Row(NamedTuple):
    box: widgets.Checkbox
    button: widgets.Button
    text: widgets.HTML


class Checklist(widgets.VBox):  # type: ignore[misc]
    """`ticked` and `limits` have what the person has chosen, and not saved yet."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.lines, self.ticked, self.limits = list[Line](), dict[Key, bool](), dict[Key, Limits]()
        self._changed, self._periods, self._shown = changed, tuple[date, ...](), AT_ONCE
        self._rows, self._titles = dict[Key, Row](), dict[str, widgets.HTML]()
        # Shared, as closing a widget leaves its layout and its style open.
        self._looks: dict[type, dict[str, Any]] = {
            widgets.Checkbox: {
                "layout": widgets.Layout(width="calc(100% - 7em)", height="auto"),
                "style": widgets.Checkbox.style.klass(),
            },
            widgets.Button: {
                "layout": widgets.Layout(width="5.5em"),
                "style": widgets.ButtonStyle(),
            },
            widgets.HTML: {
                "layout": widgets.Layout(width="100%"),
                "style": widgets.HTML.style.klass(),
            },
        }
        self.editor = LimitEditor(self._limits_changed)
        self.search = widgets.Text(
            description="Find", placeholder="A column or a word", layout={"max_width": "99%"}
        )
        self.search.observe(lambda _: self._show(), "value")
        self.ticks = widgets.Box(layout={"flex_flow": "row wrap", "max_width": "60em"})
        self.more = widgets.Button(layout={"width": "auto", "display": "none"})
        self.more.on_click(lambda _: self._show_more())
        super().__init__([self.search, self.ticks, self.more], layout={"display": "none"})

    def take(self, lines: Sequence[Line], periods: Sequence[date] = ()) -> None:
        self.lines, self._periods, self.layout.display = (
            list(lines),
            tuple(periods),
            None if lines else "none",
        )
        self.editor.shut()
        self._show()

    def _show_more(self) -> None:
        self._shown += AT_ONCE
        self._show()

    def _show(self) -> None:
        wanted, shown = self.search.value.casefold(), list[widgets.Widget]()
        lines = [line for line in self.lines if wanted in f"{line.group} {line.name} {line.id}".casefold()]
        rows, titles = dict[Key, Row](), dict[str, widgets.HTML]()
        for group, own in groupby(lines[: self._shown], lambda line: line.group):
            titles[group] = self._titles.get(group) or self._new(
                widgets.HTML, value=render("form", group=group)
            )
            shown.append(titles[group])
            for line in own:
                row = rows[line.key] = self._row(line)
                shown += [row.box, *([row.button] if line.limits else ()), row.text]
                shown += [self.editor] if self.editor.line and self.editor.line.key == line.key else []
        # The browser must let go of a widget before it is closed.
        self.ticks.children, old = shown, self._made()
        self._rows, self._titles = rows, titles
        for widget in old - self._made():
            widget.close()
        self.more.description = (
            f"Show more: {min(self._shown, len(lines)):,} of {len(lines):,} checks are listed"
        )
        self.more.layout.display = None if len(lines) > self._shown else "none"

    def _made(self) -> set[widgets.Widget]:
        return {*self._titles.values(), *(widget for row in self._rows.values() for widget in row)}

    def _new(self, kind: type, **traits: Any) -> Any:
        return kind(**traits, **self._looks[kind])

    def _line(self, key: Key) -> Line | None:
        return next((line for line in self.lines if line.key == key), None)

    def _row(self, line: Line) -> Row:
        """A click may reach the kernel only after a save has listed the checks anew."""
        key, is_ticked = line.key, self.ticked.get(line.key, line.is_written)

        def chosen(change: Mapping[str, Any]) -> None:
            if (now := self._line(key)) and change["new"] != self.ticked.get(key, now.is_written):
                self.ticked[key] = change["new"]
                self._changed()

        if not (row := self._rows.get(key)):
            box = self._new(widgets.Checkbox, value=is_ticked, description=line.name, indent=False)
            row = Row(
                box,
                self._new(widgets.Button, description="Limits", tooltip=f"Change the limits of: {line.name}"),
                self._new(widgets.HTML),
            )
            row.box.observe(chosen, "value")
            row.button.on_click(lambda _: self._toggle(key))
        row.box.value, row.text.value = is_ticked, self._text(line)
        return row

    def _text(self, line: Line) -> str:
        bands = self.limits[line.key].by_level.items() if line.key in self.limits else ()
        alarms = {level: band.outside(line.unit) for level, band in bands} or line.alarms
        return render("form", line=line, alarms=alarms, is_changed=bool(bands))

    def _toggle(self, key: Key) -> None:
        if self.editor.problem:  # closing it would keep whatever was typed on the way there
            return
        if self.editor.line and self.editor.line.key == key:
            self.editor.shut()
        elif line := self._line(key):
            self.editor.show(line, self.limits.get(key, line.bands), self._periods)
        self._show()

    def _limits_changed(self, line: Line, limits: Limits) -> None:
        self.limits.pop(line.key, None)
        self.limits |= {line.key: limits} if limits != line.bands else {}
        if row := self._rows.get(line.key):
            row.text.value = self._text(line)
        self._changed()
