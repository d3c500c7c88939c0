"""A page as HTML: one file that needs no network and runs no script, or a fragment for a notebook."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.cells import cell_len

from discreet.model.wording import printable
from discreet.report.blocks import Block, Grid, Page, Section
from discreet.report.grids import split_grid
from discreet.report.plotting.svg import inline

_FEWEST_SECTIONS_FOR_CONTENTS = 6
_MOST_ROWS_KEPT_TOGETHER = 10

# Widths of a table, in characters.
_PHONE = 42
_ROOMY = 76
_PAPER = 94
_LONGEST_WHOLE_WORD = 24
_LONGEST_WHOLE_CELL = 16


class NumberedSection(NamedTuple):
    section: Section
    anchor: str
    number: str
    """Empty unless the section is in the table of contents."""


def render_page(page: Page) -> str:
    return _render("page.html", page, _parts(page.sections, numbered=_is_long(page)))


def render_fragment(page: Page) -> str:
    """Its styles reach nothing outside it, and it takes its text colour from the notebook's theme."""
    return _render("fragment.html", page, _parts(page.sections, numbered=False))


def render_blocks(blocks: Sequence[Block]) -> Markup:
    """Blocks alone, for a page that has blocks.css and its own headings."""
    page = Page("", [Section("", blocks)])
    return Markup(_render("embedded.html", page, _parts(page.sections, numbered=False)))


def _render(template: str, page: Page, parts: list[NumberedSection]) -> str:
    return _environment().get_template(template).render(page=page, parts=parts, annex=_annex(page))


def _is_long(page: Page) -> bool:
    return sum(bool(section.title) and not section.nested for section in page.sections) >= _FEWEST_SECTIONS_FOR_CONTENTS


def _parts(sections: Sequence[Section], *, numbered: bool) -> list[NumberedSection]:
    """The first section is the summary, which stands before the contents."""
    parts, major, minor = [], 0, 0
    for index, section in enumerate(section for section in sections if not section.terminal_only):
        number = ""
        if numbered and index and section.title and (major or not section.nested):
            major, minor = (major, minor + 1) if section.nested else (major + 1, 0)
            number = f"{major}.{minor}" if minor else str(major)
        parts.append(NumberedSection(section, f"section-{index}", number))
    return parts


def _annex(page: Page) -> list[list[NumberedSection]]:
    """Each part of the annex, lettered, with the sections that are nested in it."""
    folds: list[list[NumberedSection]] = []
    for index, section in enumerate(page.annex):
        if not (section.nested and folds):
            folds.append([])
        folds[-1].append(NumberedSection(section, f"annex-{index}", "" if folds[-1] else chr(ord("@") + len(folds))))
    return folds


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("discreet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        css_string=_css_string, fitting_paper=_fitting_paper, shape=_shape, cell=_cell, dots=_dots
    )
    environment.globals.update(drawn=inline)
    environment.tests.update(digest=re.compile("[0-9a-f]{32,}").fullmatch)
    return environment


def _css_string(text: str) -> Markup:
    """Every character that could end a string or a style sheet is written as its code."""
    return Markup('"{}"').format("".join(c if c.isalnum() or c == " " else f"\\{ord(c):06x} " for c in printable(text)))


def _dots(share: float | None) -> int:
    """Of a hundred. None and all are kept for exactly that, so that a small risk stays in sight."""
    return 0 if not share else 100 if share >= 1 else min(max(math.floor(100 * share + 0.5), 1), 99)


def _cell(cell: str, *, heading: bool = False) -> Markup:
    """A short cell stays on one line. Words stay whole, unless one would push the table off the page."""
    if cell_len(cell) <= _LONGEST_WHOLE_CELL and not heading and re.search("[ -]", cell):
        return Markup('<span class="whole">{}</span>').format(printable(cell))
    if ranged := re.fullmatch(r"(\S{1,24}) (\(\S{1,24} to \S{1,24}\))", printable(cell)):
        return Markup('{} <span class="range">{}</span>').format(*ranged.groups())
    if any(cell_len(word) > _LONGEST_WHOLE_WORD for word in cell.split()):
        return Markup('<span class="breakable">{}</span>').format(printable(cell))
    return Markup.escape(printable(cell))


def _fitting_paper(grid: Grid) -> Iterator[Grid]:
    return split_grid(grid, _least_widths(grid), _PAPER)


def _shape(grid: Grid) -> str:
    """The table's classes in blocks.css."""
    least = sum(_least_widths(grid))
    fullest = sum(max(map(cell_len, cells)) for cells in zip(grid.header, *grid.rows, strict=True))
    classes = {
        "short": len(grid.rows) <= _MOST_ROWS_KEPT_TOGETHER,
        "slim": fullest < _PHONE,
        "stacking": least > _PHONE,
        "dense": least > _ROOMY,
    }
    return " ".join(name for name, applies in classes.items() if applies)


def _least_widths(grid: Grid) -> list[int]:
    """Each column's width with its padding, if words stay whole and prose keeps a readable measure."""
    widths = []
    for heading, *cells in zip(grid.header, *grid.rows, strict=True):
        longest_word = max((cell_len(word) for text in (heading, *cells) for word in text.split()), default=0)
        longest_cell = max(map(cell_len, cells), default=0)
        widths.append(2 + max(min(longest_word, _LONGEST_WHOLE_WORD), min(longest_cell, _LONGEST_WHOLE_CELL)))
    return widths
