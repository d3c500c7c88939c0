"""Whether a row holds column names or somebody's data. Were data taken for names, its cells would be published."""

import re
from collections.abc import Sequence

from discreet.tables import names, shapes
from discreet.tables.cells import words

Row = Sequence[str | None]

VALUE = re.compile(r"[+-]?[0-9][0-9.,/: -]*")
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_NAME = re.compile(r"[^\W\d_a-z][\w'’.-]*,?( [\w'’.-]+){1,4}")
_HEADINGS = (names.PERSON, names.PLACE, names.SEX, names.AGE, names.AMOUNT, names.OTHER_KEY, r"name|title|type|status")
_MOST = 0.8


def count_values(row: Row) -> int:
    """Cells that are numbers or dates, except for years and positions, which also serve as names."""
    cells = _trimmed(row)
    if _are_positions(cells):
        return 0
    return sum(bool(VALUE.fullmatch(cell)) and not _YEAR.fullmatch(cell) for cell in cells)


def is_data(row: Row, below: Sequence[Row]) -> bool:
    """Each cell votes: for data if it is like the cells below it, and for a name if it is a word above numbers."""
    cells = _trimmed(row)
    if 4 * count_values(row) >= sum(map(bool, cells)):
        return True
    if _are_positions(cells):
        return False
    # A printed report repeats its header on every page.
    rows = [each for each in map(_trimmed, below) if each != cells]
    columns = [[each[index] for each in rows if index < len(each) and each[index]] for index in range(len(cells))]
    filled = [(cell, column) for cell, column in zip(cells, columns, strict=True) if cell and column]
    others = [(cell, column) for cell, column in filled if not _is_like(cell, column)]
    for_names = sum(_is_unlike(cell, column) for cell, column in others)
    if for_data := len(filled) - len(others):
        return for_data > for_names
    # All that is left is a row of rare words. One of them may still be a person's name, above other people's.
    if for_names or any(names.suggests(cell, *_HEADINGS) for cell in cells):
        return False
    return any(_NAME.fullmatch(cell) and _mostly(column, _NAME) and len(column) >= 10 for cell, column in filled)


def _trimmed(row: Row) -> list[str]:
    return [(cell or "").strip() for cell in row]


def _are_positions(cells: list[str]) -> bool:
    return any(cells == [str(position + first) for position in range(len(cells))] for first in (0, 1))


def _is_like(cell: str, column: list[str]) -> bool:
    if _YEAR.fullmatch(cell):
        return _mostly(column, _YEAR)
    if cell in column or re.fullmatch(shapes.PERSONAL["e-mail addresses"], cell):
        return True
    if not any(map(str.isdigit, cell)):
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
