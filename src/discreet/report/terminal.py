"""A page on a terminal.

Rich colours the lines but does not lay them out, because its tables cut numbers short and fold paths. Here a line
breaks only between words, and not at all when the output is piped.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text as Line

from discreet.model.checks import Check
from discreet.model.wording import printable
from discreet.report.blocks import (
    Badge,
    Block,
    Bullets,
    Card,
    Cards,
    Checks,
    Code,
    Fact,
    Facts,
    Figures,
    Grid,
    Page,
    Shares,
    SideBySide,
    Text,
)
from discreet.report.grids import split_grid

_TONES = {"plain": "", "good": "green", "caution": "yellow", "bad": "red"}
_STATUSES = {"pass": "green", "inconclusive": "yellow", "fail": "bold red"}
_ASCII = str.maketrans({"×": "x", "–": "-", "−": "-", "’": "'", "…": "...", "·": "-", "─": "-", "±": "+/-"})
_WIDEST = 110
_GAP = 2
_LEAST_FOR_PROSE = 20

# A word; or a path, whose folders may have a space or two in their names.
_WORD = re.compile(r"\S*[/\\]\S*(?:(?: \S+){0,2} \S*[/\\]\S*)*|\S+")


class Cell(NamedTuple):
    text: str
    style: str = ""


def print_page(page: Page) -> None:
    console = Console(highlight=False, soft_wrap=True)
    width = min(console.width, _WIDEST) if console.is_terminal else sys.maxsize
    for line in _page(page, width):
        line.rstrip()
        if not console.encoding.startswith("utf"):
            line.plain = (
                line.plain.translate(_ASCII).encode(console.encoding, "backslashreplace").decode(console.encoding)
            )
        console.print(line)


def _page(page: Page, width: int) -> Iterator[Line]:
    yield from _paragraph(page.title, width, "bold")
    yield from _paragraph(page.lead, width)
    yield from _badges(page.badges)
    for section in page.sections:
        blocks = [] if section.detail else [lines for block in section.blocks if (lines := list(_block(block, width)))]
        if blocks:
            blocks[0][:0] = _paragraph(section.title, width, "bold")
        for lines in blocks:
            yield Line()
            yield from lines


def _block(block: Block, width: int) -> Iterator[Line]:
    if isinstance(block, Bullets | Facts) and block.items:
        yield from _paragraph(block.title, width, "bold")
    match block:
        case Text():
            yield from _paragraph(block.text, width, _TONES[block.tone])
        case Code():
            yield from (Line(f"  {line}", "cyan") for line in printable(block.text).splitlines())
        case Bullets():
            yield from _table([[Cell("-"), Cell(item)] for item in block.items], width, gap=1)
        case Figures():
            yield from _table([[Cell(f.label), Cell(f.value, "bold"), Cell(f.note, "dim")] for f in block.items], width)
        case Shares():
            yield from _block(Figures([share.figure for share in block.items]), width)
        case SideBySide():
            yield from (*_block(block.one, width), *_block(block.other, width))
        case Facts():
            yield from _table([_fact(fact) for fact in block.items], width)
        case Checks():
            yield from _table([row for check in block.items for row in _check(check)], width)
        case Grid():
            yield from _grid(block, width)
        case Cards():
            for index, card in enumerate(block.items):
                yield from [Line()] if index else []
                yield from _card(card, width)


def _fact(fact: Fact) -> list[Cell]:
    return [Cell(fact.label, "dim"), Cell(fact.value) if fact.value else Cell("open", "yellow")]


def _check(check: Check) -> Iterator[list[Cell]]:
    yield [
        Cell(check.status, _STATUSES[check.status]),
        Cell(check.name),
        Cell(f"{check.meaning} {check.finding}".strip()),
    ]
    if check.remedy and check.status != "pass":
        yield [Cell(""), Cell(""), Cell(f"What to do: {check.remedy}")]


def _badges(badges: Sequence[Badge]) -> Iterator[Line]:
    if badges:
        yield Line(" ").join(Line(f"[{printable(badge.text)}]", _TONES[badge.tone]) for badge in badges)


def _card(card: Card, width: int) -> Iterator[Line]:
    yield Line("  ").join([Line(printable(card.title), "bold"), *_badges(card.badges)])
    for line in (*_paragraph(card.subtitle, width - 2), *_table([_fact(fact) for fact in card.facts], width - 2)):
        yield Line("  ") + line


def _grid(grid: Grid, width: int) -> Iterator[Line]:
    least = [_least_width(column) + _GAP for column in zip(grid.header, *grid.rows, strict=True)]
    for index, piece in enumerate(split_grid(grid, least, width + _GAP)):
        yield from [Line()] if index else _paragraph(piece.title, width, "bold")
        rows = [[Cell(name, "dim") for name in piece.header], *([Cell(text) for text in row] for row in piece.rows)]
        widths = _widths(rows, width, _GAP)
        rows.insert(1, [Cell("─" * column, "dim") for column in widths])
        for row in rows:
            yield from _row(row, widths, _GAP, piece.text_columns)


def _paragraph(text: str, width: int, style: str = "") -> Iterator[Line]:
    return (Line(line, style) for line in _wrapped(text, width))


def _table(rows: Sequence[Sequence[Cell]], width: int, gap: int = _GAP) -> Iterator[Line]:
    widths = _widths(rows, width, gap)
    for row in rows:
        yield from _row(row, widths, gap, len(row))


def _row(row: Sequence[Cell], widths: Sequence[int], gap: int, text_columns: int) -> Iterator[Line]:
    wrapped = [_wrapped(cell.text, width) for cell, width in zip(row, widths, strict=True)]
    for texts in zip_longest(*wrapped, fillvalue=""):
        line = Line()
        for index, (text, cell, width) in enumerate(zip(texts, row, widths, strict=True)):
            padding = " " * (width - cell_len(text))
            line.append(text + padding if index < text_columns else padding + text, cell.style).append(" " * gap)
        yield line


def _widths(rows: Sequence[Sequence[Cell]], width: int, gap: int) -> list[int]:
    """The widest columns give way first. The last may always give way: a long path there just runs on."""
    columns = [[cell.text for cell in column] for column in zip(*rows, strict=True)]
    widths = [max((cell_len(line) for text in texts for line in _wrapped(text)), default=0) for texts in columns]
    least = [_least_width(texts) for texts in columns]
    least[-1:] = [min(last, _LEAST_FOR_PROSE) for last in least[-1:]]
    for _ in range(sum(widths) + gap * (len(widths) - 1) - width):
        if yielding := [index for index, column in enumerate(widths) if column > least[index]]:
            widths[max(yielding, key=widths.__getitem__)] -= 1
    return widths


def _least_width(texts: Sequence[str]) -> int:
    """Room for every word, and for the whole of any short cell below the first, such as a number and its interval."""
    words = (word for text in texts for word in _WORD.findall(printable(text)))
    short = (min(cell_len(text), _LEAST_FOR_PROSE) for text in texts[1:])
    return max([0, *map(cell_len, words), *short])


def _wrapped(text: str, width: int = sys.maxsize) -> list[str]:
    lines = []
    for rest in printable(text).splitlines():
        start, end = 0, 0
        for word in _WORD.finditer(rest):
            if end > start and cell_len(rest[start : word.end()]) > width:
                lines.append(rest[start:end])
                start = word.start()
            end = word.end()
        lines.append(rest[start:end])
    return lines
