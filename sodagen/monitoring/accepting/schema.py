"""A schema check takes the columns as they are now."""

from collections.abc import Iterator

from sodagen.formats.soda_text import listing, stated_type
from sodagen.formats.sodacl import in_flow
from sodagen.generating.merging.amending import CheckText
from sodagen.generating.merging.blocks import Block
from sodagen.generating.merging.editing import Editor
from sodagen.generating.merging.schema import SchemaChange
from sodagen.sql import Dialect

COLUMNS, TYPES = "when required column missing", "when wrong column type"


def in_words(change: SchemaChange) -> str:
    gone = (f"{name} is gone" for name in change.gone)
    return "; ".join(
        (*gone, *(f"{n} is {change.table.column(n).declared.partition('(')[0]} now" for n in change.retyped))
    )


def amend(editor: Editor, check: Block, change: SchemaChange, dialect: Dialect) -> list[Block]:
    """Gives the pieces that it has removed."""
    version = 3 if check.path[0] != "checks" else 4
    types = {n: stated_type(change.table.column(n), change.table, dialect, version) for n in change.retyped}
    types |= dict.fromkeys(change.gone, "")
    if version == 4:
        return list(_in_contract(editor, types, change))
    text = CheckText(check, editor.newline)
    for level in ("warn", "fail"):
        if found := text.entry(level, COLUMNS):
            names = (node.value for node in found[1].value if node.value not in change.gone)
            text.set_lines(
                (level, COLUMNS), listing(COLUMNS, map(in_flow, names), "", margin=found[0].start_mark.column)
            )
        if found := text.entry(level, TYPES):
            stated = {name.value: types.get(name.value, type_.value) for name, type_ in found[1].value}
            pairs = (f"{in_flow(name)}: {in_flow(type_)}" for name, type_ in stated.items() if type_)
            text.set_lines((level, TYPES), listing(TYPES, pairs, "", "{}", margin=found[0].start_mark.column))
    return []


def _in_contract(editor: Editor, types: dict[str, str], change: SchemaChange) -> Iterator[Block]:
    for block in [b for b in editor.root.walk() if b.key == "data_type" and b.path[1] in types]:
        if type_ := types[block.path[1]]:
            block.lines, block.value = [block.lines[0].replace(f" {block.value}", f" {type_}", 1)], type_
        else:
            editor.remove(block)
            yield block
    editor.drop_empty_columns(change.gone)
