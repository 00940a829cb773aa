"""Putting blocks into a file and taking them out, around whatever a person wrote."""

import re
from collections.abc import Collection

from sodagen.formats import soda_text
from sodagen.formats.blocks import CHECK, LINE, Block, is_comment, shifted, split_blocks
from sodagen.formats.state import digest, is_state, without_notes

BLANKED = "#: format\n"


def comment_digest(lines: list[str]) -> str:
    """Five letters, and the number of lines, by which the comment is found again among a person's."""
    comments = [line.strip() for line in lines if is_comment(line)]
    return f"{digest(' '.join(comments), 5)}{len(comments)}" if comments else ""


def _find_comment(block: Block, known: str) -> slice | None:
    """The comment with that digest, if it still stands above the block."""
    count = int(known[5:]) if known[5:].isdigit() else 0
    places = (slice(n, n + count) for n in reversed(range(len(block.lead) - count + 1 if count else 0)))
    return next((place for place in places if comment_digest(block.lead[place]) == known), None)


def swap_comment(block: Block, known: str, comment: list[str]) -> bool:
    if place := _find_comment(block, known):
        block.lead[place] = comment
    return bool(place)


class Editor:
    """A file less its state. Its byte-order mark and its kind of line end are kept."""

    def __init__(self, text: str, name: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        own = text.removeprefix("\ufeff")
        self._mark = text.removesuffix(own)
        own = without_notes(own)
        lines = LINE.findall(own if own.endswith("\n") else own + self.newline)
        # Blanked before they are dropped, so that messages count lines as the person's editor does.
        self.root = root = split_blocks("".join(BLANKED if is_state(line) else line for line in lines), name)
        for block in root.walk():
            block.lead, block.lines = (
                [line for line in part if line != BLANKED] for part in (block.lead, block.lines)
            )
        self._branches = {block.path: block for block in (root, *root.walk()) if block.children is not None}

    def text(self) -> str:
        return self._mark + self.root.text()

    def moved(self, lines: list[str], by: int) -> list[str]:
        return [line.rstrip("\n") + self.newline for line in shifted(lines, by)]

    def replace(self, block: Block, fresh: Block, comment: str) -> None:
        by = block.indent - fresh.indent
        evidence = (
            self.moved([line for line in fresh.lead if is_comment(line)], by) if block.key == CHECK else []
        )
        if not swap_comment(block, comment, evidence):
            block.lead += evidence
        # The first key of a column shares its line with the dash.
        first, *rest = self.moved(fresh.lines, by)
        block.lines = [block.lines[0][: block.indent] + first[block.indent :], *rest]
        block.value = fresh.value

    def add_comment(self, block: Block, text: str, known: str) -> str:
        """After the comment with that digest. Gives the digest of both."""
        place = _find_comment(block, known) or slice(len(block.lead), None)
        lines = [
            *block.lead[place],
            *(line + self.newline for line in soda_text.comment(text, " " * block.indent)),
        ]
        block.lead[place] = lines
        return comment_digest(lines)

    def remove(self, block: Block, comment: str = "") -> None:
        """A person's comments above it stay, and a list that this leaves empty goes too."""
        parent = block.parent
        assert parent and parent.children
        swap_comment(block, comment, [])
        dash = block.lines[0][: block.indent] if block.lines else ""
        place = parent.children.index(block)
        del parent.children[place]
        self._branches.pop(block.path, None)
        if dash.strip() and parent.children:
            following = parent.children[0]
            following.lines[0] = dash + following.lines[0][block.indent :]
        if any(map(is_comment, block.lead)) or parent.children[place:]:
            self._keep(block.lead, parent, place)
        if not parent.children and parent.path != ("columns",):
            self.remove(parent)

    def drop_empty_columns(self, names: Collection[str]) -> None:
        """A contract's entry for one of these goes once nothing but its name is left."""
        for name in names:
            if (column := self._branches.get(("columns", name))) and len(column.children or ()) == 1:
                self.remove(column)

    def _keep(self, lead: list[str], parent: Block, place: int) -> None:
        while not (parent.children or [])[place:]:
            above = parent.parent
            assert above and above.children
            parent, place = above, above.children.index(parent) + 1
        following = (parent.children or [])[place]
        if any(map(is_comment, lead)) or not any(not line.strip() for line in following.lead):
            following.lead[:0] = lead

    def insert(self, fresh: Block, after: Block | None, top: str | None = None) -> Block:
        """Under the same keys as in the fresh file; `top` is another for the first of them."""
        assert fresh.parent
        key = top if top and len(fresh.path) == 1 else fresh.key
        parent = self._branch(fresh.parent, top)
        assert parent.children is not None
        siblings = parent.children
        if not siblings and parent.lines:
            parent.lines[0] = re.sub(r":\s*(\[\s*\]|\{\s*\}|null|~)", ":", parent.lines[0], count=1)
        indent = siblings[0].indent if siblings else parent.indent + fresh.indent - fresh.parent.indent
        lead, lines = (self.moved(part, indent - fresh.indent) for part in (fresh.lead, fresh.lines))
        block = Block(key, indent, lead, lines, fresh.value, None if fresh.children is None else [], parent)
        end = len(siblings) - (parent is self.root)
        siblings.insert(siblings.index(after) + 1 if after and after.parent is parent else end, block)
        return block

    def _branch(self, fresh: Block, top: str | None) -> Block:
        path = (top, *fresh.path[1:]) if top and fresh.path else fresh.path
        if path not in self._branches:
            self._branches[path] = self.insert(fresh, None, top)
            # A column's entry needs its name before anything else.
            if len(path) == 2 and (name := fresh.child("name")):
                self.insert(name, None)
        return self._branches[path]
