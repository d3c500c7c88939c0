"""Whether a row holds column names or somebody's data. Were data taken for names, its cells would be published."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from discreet.tables import names, shapes
from discreet.tables.cells import words

Row = list[str]
"""Its cells have no outer spaces."""

VALUE = re.compile(r"[+-]?[0-9][0-9.,/: -]*")
_LETTER = re.compile(r"[^\W\d_]")
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_NAME = re.compile(r"[^\W\d_a-z][\w'’.-]*,?( [\w'’.-]+){1,4}")
_HEADINGS = (names.PERSON, names.PLACE, names.SEX, names.AGE, names.AMOUNT, names.OTHER_KEY, r"name|title|type|status")
_MOST = 0.8


def count_values(cells: Row) -> int:
    """Cells that are numbers or dates, except for years and positions, which also serve as names."""
    if _are_positions(cells):
        return 0
    return sum(bool(VALUE.fullmatch(cell)) and not _YEAR.fullmatch(cell) for cell in cells)


def is_data(cells: Row, below: Sequence[Row]) -> bool:
    """Each cell votes: for data if it is like the cells below it, and for a name if it is a word above numbers."""
    if 4 * count_values(cells) >= sum(map(bool, cells)):
        return True
    if _are_positions(cells):
        return False
    # A printed report repeats its header on every page.
    columns = (list(filter(None, each)) for each in zip_longest(*(row for row in below if row != cells)))
    filled = [(cell, column) for cell, column in zip(cells, columns, strict=False) if cell and column]
    others = [(cell, column) for cell, column in filled if not _is_like(cell, column)]
    for_names = (_is_unlike(cell, column) for cell, column in others)
    if for_data := len(filled) - len(others):
        return for_data > sum(for_names)
    # All that is left is a row of rare words. One of them may still be a person's name, above other people's.
    if any(for_names) or any(names.suggests(cell, *_HEADINGS) for cell in cells):
        return False
    return any(_NAME.fullmatch(cell) and _mostly(column, _NAME) and len(column) >= 10 for cell, column in filled)


def _are_positions(cells: Row) -> bool:
    return any(cells == [str(position + first) for position in range(len(cells))] for first in (0, 1))


def _is_like(cell: str, column: list[str]) -> bool:
    if _YEAR.fullmatch(cell):
        return _mostly(column, _YEAR)
    if cell in column or re.fullmatch(shapes.PERSONAL["e-mail addresses"], cell):
        return True
    if not any(map(str.isdigit, cell)) or (_LETTER.search(cell) and not _LETTER.search("".join(column))):
        return False
    outlines = {_outline(each) for each in set(column)}
    # Where the letters vary too, as in number plates, only their places count.
    varied = len(outlines) > max(5, len(column) / 2)
    return _outline(cell) in outlines or (varied and _form(cell) in map(_form, column))


def _is_unlike(cell: str, column: list[str]) -> bool:
    if cell.lower() in words.MISSING_AMONG_VALUES or not any(map(str.isalpha, cell)):
        return False
    if any(map(str.isdigit, cell)):
        return _mostly(column, VALUE)
    return _mostly(column, re.compile(r"(?s).*[\d@].*"))


def _outline(cell: str) -> str:
    return re.sub(r"[+-]?\d[\d.,]*", "9", cell)


def _form(cell: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "9", cell))


def _mostly(column: list[str], pattern: re.Pattern[str]) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in column) >= _MOST * len(column)
