"""A file gives one table, however it is cut into blocks, parsed and held."""

import random
from contextlib import contextmanager

import polars as pl
import pytest

from discreet import InputError, read
from discreet.tables.cells import dates, numbers, parts, store, survey
from discreet.tables.formats import delimited
from discreet.tables.formats.text import outline, parsing, pieces
from discreet.tables.notes import joined
from discreet.tables.read import open_table
from discreet.tables.row_by_row import read_row_by_row

KINDS = {
    "count": lambda draw, row: str(draw.randint(-3, 10 ** draw.randint(1, 2 + row // 20))),
    "amount": lambda draw, row: f"{draw.uniform(-50, 5000):.{draw.randint(1, 4)}f}",
    "ratio": lambda draw, row: repr(draw.lognormvariate(0, 6)),
    "betrag": lambda draw, row: f"{draw.uniform(0, 900):.2f}".replace(".", ","),
    "euros": lambda draw, row: f"€{draw.randint(0, 99_999):,}",
    "iso": lambda draw, row: f"20{row % 30:02}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
    "day": lambda draw, row: f"{1 + row // 7 % 28:02}/{draw.randint(1, 12):02}/{draw.randint(1950, 2020)}",
    "town": lambda draw, row: draw.choice(["Bern", "Sète, Est", "北京", 'the "Bay"', "two\nlines", " Graz ", "'=1"]),
    "code": lambda draw, row: f"P{row:04}",
    "flag": lambda draw, row: draw.choice(["true", "FALSE"]),
}
ODD = [
    *[
        "",
        "NA",
        "n/a",
        " ",
        "007",
        "+5",
        "-0",
        "-0.0",
        "1.",
        ".5",
        "1,5",
        "1.234",
        "2e3",
        "1" * 17,
        "9" * 20,
        "-",
        "$5",
    ],
    *["Smith", "01/13/2001", "3/4/99", "2001-02-03 04:05", "2001-02-03T00:00Z", "a\0b", "\u00a0", "NAN", "-8", "1.2.3"],
]


def random_file(seed):
    draw = random.Random(seed)
    mark, end, quoting = draw.choice(",,;\t"), draw.choice(["\n", "\n", "\r\n", "\r"]), draw.choice([0, 0, 0.05, 1])
    names = draw.sample(list(KINDS), draw.choice([1, 3, 4, 4]))
    rows = [[KINDS[name](draw, row) for name in names] for row in range(draw.choice([20, 150, 150]))]
    for _ in range(draw.randint(0, 4)):
        draw.choice(rows)[draw.randrange(len(names))] = draw.choice(ODD)

    def field(cell):
        needs_quotes = any(each in cell for each in (mark, "\n")) or draw.random() < quoting
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    lines = [mark.join(map(field, row)) for row in (names, *rows)]
    gaps = mark * (len(names) - 1)
    for extra in draw.choice([[], [], [], [""], [gaps, " "], [f'""{gaps}'], [f'"open{gaps}'], [f"x{gaps}{mark}"]]):
        lines.insert(draw.randint(2, len(lines)), extra)
    lines += draw.choice([[], [], ["", ""], [f"Total{gaps}"], [f"Total{gaps}", *[gaps] * 200, f"Source: us{gaps}"]])
    options = draw.choice([{}, {}, {"missing": [-8, "Smith"]}, {"date_order": "dmy"}, {"decimal_mark": ","}])
    return (end.join(lines) + draw.choice(["", end])).encode(), {"delimiter": mark, **options}


def outcome(path, options):
    try:
        table = open_table(path, **options)
    except InputError as error:
        return "refused", error.what.partition(",")[0]
    rows = table.frame.to_native().collect()
    said = {name: joined(str(each.read_error or ""), each.remark) for name, each in table.notes.items()}
    return rows.schema, repr(rows.rows()), {name: words.worded("python") for name, words in said.items() if words}


@pytest.fixture(autouse=True)
def few_values(monkeypatch):
    monkeypatch.setattr(numbers, "FEW_VALUES", 4)


@contextmanager
def streaming(piece_bytes=400, held_bytes=1500, compressed_bytes=0, packed=True):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_BYTES", piece_bytes)
        patch.setattr(store, "HELD_BYTES", held_bytes)
        patch.setattr(store, "COMPRESSED_BYTES", compressed_bytes)
        patch.setattr(outline, "_WINDOW", 50)
        patch.setattr(parts, "DISTINCT_RUN", 3)
        patch.setattr(survey, "DISTINCT_RUN", 3)
        patch.setattr(survey, "ALL_SPELLINGS", 12)
        patch.setattr(delimited, "SMALL_BYTES", 0 if packed else 10**9)
        yield


@contextmanager
def carefully():
    with pytest.MonkeyPatch.context() as patch:
        for module, shortcut in [(numbers, "find_plain"), (numbers, "few_plain"), (dates, "are_iso_days")]:
            patch.setattr(module, shortcut, lambda *_: None)
        patch.setattr(survey, "are_words", lambda *_: False)
        patch.setattr(parsing, "outline_of", lambda *_: None)
        yield


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(n, marks=pytest.mark.slow) for n in range(8, 60))])
def test_a_streamed_file_reads_as_it_does_whole_and_with_no_shortcut(tmp_path, seed):
    contents, options = random_file(seed)
    (path := tmp_path / "rows.csv").write_bytes(contents)
    with carefully():
        expected = outcome(path, options)
    with streaming(held_bytes=[0, 1500, 10**9][seed % 3], compressed_bytes=[10**9, 12_000][seed % 2], packed=seed % 4):
        assert outcome(path, options) == expected


@pytest.mark.parametrize("late", ["7", "NA", "007", "1 000", "Smith"])
def test_read_row_by_row_no_late_cell_changes_the_others(tmp_path, late):
    lines = [f"{row},P{row},{row / 8},{row % 3}" for row in range(130)]
    (path := tmp_path / "rows.csv").write_text("\n".join(["id,code,paid,zone", *lines, ",".join([f'"{late}"'] * 4)]))
    with streaming(compressed_bytes=10**9 * (len(late) % 2)):
        table = read_row_by_row(open_table(path), ["paid"], dict.fromkeys(["id", "code", "zone"], ()))
        assert table.collect().rows()[:-1] == [(str(row), f"P{row}", row / 8, str(row % 3)) for row in range(130)]


@pytest.fixture
def long_file(tmp_path):
    rows = pl.DataFrame({"name": [f"Person {n}" for n in range(300)], "zone": [1, 2, 3] * 100})
    rows.write_csv(tmp_path / "rows.csv")
    return tmp_path / "rows.csv", rows


def test_light_columns_are_held_and_heavy_ones_read_again_from_an_unchanged_file(long_file):
    path, rows = long_file
    with streaming():
        table = open_table(path)
        assert table.frame.to_native().slice(100, 150).filter(pl.col("zone") == 2).collect().equals(rows[100:250:3])
        path.write_text("name,zone\nSomebody else,1\n")
        assert table.select(["zone"]).collect().equals(rows.select("zone"))
        with pytest.raises(InputError, match="changed while"):
            table.collect()


def test_columns_that_fit_once_compressed_are_not_read_again(long_file):
    path, rows = long_file
    with streaming(held_bytes=0, compressed_bytes=10**9):
        table = open_table(path)
        path.unlink()
        assert table.collect().equals(rows)


def test_a_late_fault_is_named_by_its_line(long_file):
    path, _ = long_file
    path.write_text(path.read_text().replace("Person 250,", "Person,250,"))
    with streaming(), pytest.raises(InputError, match=r"Line 252 .* 3 cells"):
        read(path)
