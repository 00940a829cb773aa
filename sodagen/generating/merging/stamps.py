"""The blocks of a checks file, and the stamps by which sodagen knows its own."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

from sodagen.calibration.suite import Suite
from sodagen.formats import notation
from sodagen.formats.blocks import CHECK, Block
from sodagen.formats.editing import Editor, comment_digest
from sodagen.formats.file import SodaFile
from sodagen.formats.parsed import SECTION, ParsedCheck
from sodagen.formats.state import State, digest, metric_note

HEADER, SCHEMA, FILTER = "file/header", "file/schema", "file/filter"


class Stamp(NamedTuple):
    """Digests of a block and of the evidence above it. The state has them as `content-comment`."""

    content: str
    comment: str = ""

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(content_digest(block), comment_digest(block.lead) if block.key == CHECK else "")

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(*text.split("-", 1))

    def __str__(self) -> str:
        return f"{self.content}-{self.comment}".rstrip("-")


def content_digest(block: Block) -> str:
    """Of what a block says, whatever its layout. A comment or an anchor inside it is an edit too."""
    content = json.dumps(block.value, ensure_ascii=False)
    marks = sum("".join(block.lines).count(mark) - (content + block.key).count(mark) for mark in "#&")
    column = block.path[1] if block.path[0] == "columns" and len(block.path) > 1 else ""
    return digest(json.dumps([column, block.key, content, marks]))


def check_in(block: Block) -> ParsedCheck:
    if section := SECTION.fullmatch(block.path[0]):
        return ParsedCheck.in_sodacl(block.value, section[1], section[2])
    # A column's checks inherit its keys.
    column = block.parent.parent if block.parent and block.path[0] == "columns" else None
    keys = {key.key: key.value for key in column.children or ()} if column else None
    return ParsedCheck.in_contract(block.value, "", keys)


def type_id(column: str) -> str:
    """Of a column's `data_type` in a contract."""
    return f"{column if re.fullmatch('[a-z][a-z0-9_]*', column) else digest(column)}__type"


def blocks_by_id(root: Block) -> dict[str, Block]:
    """The leaves of a file that was just printed, by id."""
    blocks = {}
    for block in root.walk():
        if block.key == CHECK:
            check = check_in(block)
            blocks[
                SCHEMA
                if check.kind == "schema" and not check.sql
                else check.id.partition(".")[2] or check.label
            ] = block
        elif block.key == "data_type":
            blocks[type_id(block.path[1])] = block
        elif block.children is None and block.key not in ("", "name"):
            blocks[f"file/{block.key.split()[0].lower()}"] = block
    return blocks


def home_section(root: Block, fresh_root: Block, stamps: Mapping[str, Stamp]) -> str | None:
    """SodaCL's section for our checks, which a person may have renamed. A contract has none."""
    usual = next((block.key for block in fresh_root.children or () if SECTION.fullmatch(block.key)), None)
    if not usual or root.child(usual):
        return usual
    known = {stamp.content for stamp in stamps.values()}
    homes = Counter(b.path[0] for b in root.walk() if b.key == CHECK and content_digest(b) in known)
    return homes.most_common(1)[0][0] if homes else usual


def untouched(root: Block, stamps: Mapping[str, Stamp], home: str | None = None) -> dict[str, Block]:
    """By id, the blocks that are still as sodagen wrote them. A copy or a moved check is a person's."""
    ids, found = {stamp.content: id_ for id_, stamp in stamps.items()}, dict[str, Block]()
    for block in root.walk():
        if block.children is None and (id_ := ids.get(content_digest(block))):
            # The schema check may have a section of its own.
            at_home = block.key != CHECK or id_ == SCHEMA or home in (None, block.path[0])
            if at_home:
                found.setdefault(id_, block)
    return found


def check_blocks(file: SodaFile, root: Block) -> dict[str, Block]:
    """By id, whoever wrote them."""
    free, found = [(check_in(block), block) for block in root.walk() if block.key == CHECK], {}
    for check in file.checks():
        if pair := next(
            (pair for pair in free if replace(pair[0], id=check.id, dataset=check.dataset) == check), None
        ):
            free.remove(pair)
            found[check.id] = pair[1]
    return found


def edited_or_own(file: SodaFile) -> list[str]:
    """The ids of a person's checks."""
    root, wrote = Editor(file.text, file.name).root, file.state.wrote if file.state else {}
    ours = set(untouched(root, {id_: Stamp.read(stamp) for id_, stamp in wrote.items()}).values())
    return [id_ for id_, block in check_blocks(file, root).items() if block not in ours]


def with_state(text: str, state: State, stamps: Mapping[str, Stamp], newline: str) -> str:
    wrote = {id_: str(stamp) for id_, stamp in stamps.items() if stamp.content}
    return state.model_copy(update={"wrote": wrote}).added_to(text, newline)


def metric_notes(suite: Suite, blocks: Mapping[str, Block]) -> dict[str, str]:
    """For those of the suite's checks that these blocks state in SQL."""
    sqls = ((check, check_in(blocks[check.id]).sql) for check in suite.checks if check.id in blocks)
    table = suite.plan.scope.table
    return {check.id: metric_note(notation.write(check.metric, table), text) for check, text in sqls if text}
