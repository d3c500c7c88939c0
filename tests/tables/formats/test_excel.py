import re
import struct
import zipfile
from contextlib import nullcontext
from datetime import date, datetime, time

import openpyxl
import pytest

from discreet import InputError, read
from discreet.tables.formats import sheet_checks

ROWS = [
    ["Postcode", "Rate", "Start", "Seen", "At", "Claim"],
    ["01234", 1.234, date(2024, 1, 31), datetime(2024, 1, 31, 9, 30), time(9, 30), 1e-12],
    ["75001", 2.345, date(1950, 2, 1), datetime(2024, 2, 1), time(23, 59), "NA"],
]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_cells_keep_their_types_and_digits_below_a_title(workbook):
    table = read(workbook(Data=[[], [None, "Motor extract"], [], *([None, *row] for row in ROWS)]))
    assert table.columns == ROWS[0]
    assert table.rows() == [tuple(ROWS[1]), (*ROWS[2][:-1], None)]


def test_the_header_row_is_the_one_that_excel_shows(workbook):
    assert read(workbook(Data=[[], ["a", "b"], ["Age", "Town"], [30, "Bern"]]), header_row=3).rows() == [(30, "Bern")]


def test_the_sheet_is_the_first_table_unless_one_is_named(workbook, caplog):
    path = workbook(Notes=[["Read me"]], Policies=ROWS, Claims=[["Policy", "Paid"], [1, 2]])
    assert read(path).columns == ROWS[0]
    assert '"Policies" is read' in caplog.text
    assert read(path, sheet="claims").rows() == [(1, 2)]
    with pytest.raises(InputError, match='Did you mean "Claims"'):
        read(path, sheet="Claim")


def test_an_empty_sheet_and_a_bare_header_are_refused(workbook):
    with pytest.raises(InputError, match="is empty"):
        read(workbook(Data=[]))
    with pytest.raises(InputError, match="no rows"):
        read(workbook(Data=ROWS[:1]))


def test_a_far_corner_is_refused_only_if_it_holds_a_value(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Age"])
    book.active.append([30])
    book.active["XFD1048576"].number_format = "0.00"
    book.save(tmp_path / "far.xlsx")
    assert read(tmp_path / "far.xlsx").item() == 30
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="stray cell"):
        read(tmp_path / "far.xlsx")


def edited(path, old, new, part="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    parts[part], count = re.subn(old, new, parts[part])
    assert count
    with zipfile.ZipFile(path, "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)
    return path


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<dimension[^>]*>", ""),
        ("<dimension[^>]*>", '<dimension ref="A1:B2"/>'),
        ('<c (r="[^"]*") (t="[^"]*")', r"<c \2 \1"),
        ("(</?)(c|v|row)([ >])", r"\1x:\2\3"),
    ],
)
def test_a_sheets_size_is_taken_from_its_cells(workbook, monkeypatch, old, new):
    monkeypatch.setattr(sheet_checks, "_CHUNK_BYTES", 200)
    path = edited(workbook(Data=[["Age"], *[[30]] * 28, {"AB": 1}]), old, new)
    monkeypatch.setattr(sheet_checks, "MOST_CELLS", 30 * 28)
    assert read(path)["Age"][0] == 30
    monkeypatch.setattr(sheet_checks, "MOST_CELLS", 30 * 28 - 1)
    with pytest.raises(InputError, match="stray cell"):
        read(path)


@pytest.mark.parametrize(("kind", "is_refused"), [(1, False), (2, True)])
def test_a_binary_sheet_is_refused_if_its_far_corner_is_filled(tmp_path, kind, is_refused):
    size = b"\x94\x01\x10" + struct.pack("<4I", 0, 1_048_575, 0, 16_383)
    corner = b"\x00\x04" + struct.pack("<I", 1_048_575) + bytes([kind, 4]) + struct.pack("<I", 16_383)
    with zipfile.ZipFile(path := tmp_path / "far.xlsb", "w") as book:
        book.writestr("xl/workbook.bin", b"")
        book.writestr("xl/worksheets/sheet1.bin", size + corner)
    with pytest.raises(InputError, match="stray cell") if is_refused else nullcontext():
        sheet_checks.check_sheet(path, "Data")


def test_a_formula_with_no_stored_result_is_named_unless_its_sheet_is_not_read(workbook):
    path = workbook(Plain=ROWS, Data=[["Age", "Twice"], [30, 60], [31, "=A3*2"], [32, 64]])
    assert len(read(path)) == 2
    with pytest.raises(InputError, match="no stored result, first in cell B3"):
        read(path, sheet="Data")
    edited(path, '<c r="B3"', '<c r="B3" t="str"', "xl/worksheets/sheet2.xml")
    assert read(path, sheet="Data")["Twice"].to_list() == [60, None, 64]


def test_excels_older_errors_are_missing_and_its_newer_ones_are_named(workbook):
    path = workbook(Data=[["Age", "Rate"], [30, 1], [31, "#DIV/0!"], [32, 2]])
    assert read(path)["Rate"].to_list() == [1, None, 2]
    with pytest.raises(InputError, match="#SPILL! or #CALC!, first in cell B3"):
        read(edited(path, "#DIV/0!", "#FIELD!"))


def test_the_library_refuses_a_vast_opendocument_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    row = "<table:table-row {}>{}</table:table-row>".format
    gap = '<table:table-cell table:number-columns-repeated="16000"/>'
    rows = row("", cell) + row('table:number-rows-repeated="1000000"', gap) + row("", gap + cell)
    with zipfile.ZipFile(path := tmp_path / "far.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            f'<office:spreadsheet><table:table table:name="Data">{rows}</table:table></office:spreadsheet>',
        )
    with pytest.raises(InputError, match="stray cell"):
        read(path)
