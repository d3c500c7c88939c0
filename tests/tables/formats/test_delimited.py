import gzip
import traceback

import pytest

from discreet import InputError, read
from discreet.tables.formats.text import decoding, pieces

HEADER = "Town,Postcode,Age,Premium\n"
BODY = 'Zürich,08001,34,1200.5\n"Sète, Est",34200,51,80.25\nA Coruña,15001,19,\n' * 4
CLEAN = HEADER + BODY
ROWS = [("Zürich", "08001", 34, 1200.5), ("Sète, Est", "34200", 51, 80.25), ("A Coruña", "15001", 19, None)] * 4


def separated(mark):
    return CLEAN.replace(",", mark).replace(f"Sète{mark}", "Sète,")


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16 with tabs": separated("\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": separated(";").replace("1200.5", "1.200,5").replace(".25", ",25"),
    "bars": separated("|"),
    "spaces after commas": separated(", ").replace("Zürich,", "Zürich ,"),
    "a title": "Motor extract, 2024\n\n" + CLEAN,
    "a padded title": "Motor extract,,,\nExported,2024-01-31,,\n,,,\n" + CLEAN,
    "names of groups": "Place,,Driver,Money\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + separated(";"),
    "empty rows": HEADER + "\n  \n,,,\n" + BODY + ",,,\n\n",
    "a trailing delimiter": CLEAN.replace("\n", ",\n"),
    "a totals row": CLEAN + "Total,,,5123\n",
    "totals and a footnote": CLEAN + "Total,,,5123\n,,,\nSource: policy system,,,\n",
    "totals with no label": CLEAN + ",,416,5123\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="extract [1].csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return save


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, way):
    table = read(saved(SAVED[way]))
    assert (table.columns, table.rows()) == (["Town", "Postcode", "Age", "Premium"], ROWS)


def test_gzip_and_options_are_honoured(saved):
    assert read(saved(gzip.compress(separated("\t").encode()), "A.TSV.GZ")).rows() == ROWS
    assert read(saved("a,b,c,d\n" + separated("~")), delimiter="~", header_row=2).rows() == ROWS
    assert read(saved("Town\nŁódź\n".encode("cp1250")), encoding="cp1250").item() == "Łódź"


@pytest.mark.parametrize("text", ["Ã©", "ÿþ§¶±µ", "北京", "👩‍🔬", "\x1b[31m", "+AGE-"])
def test_valid_utf8_is_never_taken_for_another_encoding(saved, text):
    assert read(saved(f"Note\n{text}\n")).item() == text


def test_an_accent_late_in_a_windows_file_is_kept(saved):
    assert read(saved(("Name\n" + "Jones\n" * 90_000 + "José\n").encode("cp1252")))["Name"][-1] == "José"


def test_a_category_named_total_is_no_totals_row(saved):
    assert read(saved("Cover,Paid\nPartial,1\nTheft,2\nTotal,9\n")).height == 3


def test_a_last_row_with_gaps_is_no_footnote(saved):
    assert read(saved(CLEAN + "A Coruña,,,\n")).height == read(saved(CLEAN + "New York,,40,\n")).height == 13


def test_an_unnamed_column_and_a_quote_inside_a_cell_are_kept(saved):
    table = read(saved(',Wheel\n0,17" alloy\n1,steel\n2,16" alloy\n'))
    assert table.to_dict(as_series=False) == {"column 1": [0, 1, 2], "Wheel": ['17" alloy', "steel", '16" alloy']}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (HEADER, "has no rows"),
        (HEADER.replace("\n", ",\n"), "has no rows"),
        (CLEAN + "Secret,1,2,3,4\n", "Line 14 .* 5 cells"),
        (CLEAN + "Secret,1", "Line 14 .* 2 cells"),
        (CLEAN + 'Bern,1,2,"Secret\nBern,1,2,3\n', "never closed"),
        ("Name,Age,Name\nSecret,1,x\n", "Columns 1 and 3"),
        ("Secret,08001,34,5\n" + BODY, "looks like data"),
        (HEADER + ",,years,EUR\n" + BODY, "row of units"),
        (HEADER + "----,--------,---,-------\n" + BODY, "row of units"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_a_faulty_file_gets_one_message_that_quotes_no_cell(saved, contents, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(saved(contents))
    assert "Secret" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("piece_bytes", [64, 10**6])
@pytest.mark.parametrize("line", [2, 40])
def test_a_stray_byte_among_utf8_is_named_by_its_line(saved, monkeypatch, line, piece_bytes):
    monkeypatch.setattr(pieces, "PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(decoding, "_LEADING_BYTES", piece_bytes)
    lines = [b"Name,Age\n", *["Müller,30\n".encode()] * 60]
    lines[line - 1] = "Zoë,31\n".encode("cp1252")
    with pytest.raises(InputError, match=rf"(?i)(?=.*mix(es)? encodings).*line {line} "):
        read(saved(b"".join(lines)))


def test_a_french_quotation_in_a_windows_file_is_no_sign_of_utf8(saved):
    assert read(saved("Note\n«\u00a0café\u00a0»\n".encode("cp1252"))).item() == "« café »"


@pytest.mark.parametrize("title", ["", "Claims paid\n\n"])
def test_two_delimiters_that_both_fit_are_not_chosen_between(saved, title):
    path = saved(title + "Town, land;Paid, CHF\n" + "".join(f"Dorf {n}, CH;{n},25\n" for n in range(30)))
    with pytest.raises(InputError, match=r"what separates.*delimiter="):
        read(path)
    assert read(path, delimiter=";").row(1) == ("Dorf 1, CH", 1.25)


def test_a_line_is_counted_whatever_ends_it(saved, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 64)
    with pytest.raises(InputError, match="Line 62 "):
        read(saved("Note,Age\r" + '"two\nlines",1\r' * 20 + "x,1\r\n" * 20 + "x,1,2\r"), delimiter=",")


def test_a_first_cell_like_a_compressed_file_is_text(saved):
    assert read(saved("Term,Power\nx^2,2\n")).row(0) == ("x^2", 2)


def test_a_file_with_no_line_ends_is_refused_early(saved, monkeypatch):
    monkeypatch.setattr(decoding, "LONGEST_ROW", 1000)
    with pytest.raises(InputError, match="a line of over"):
        read(saved("a" * 300_000))


def test_a_delimiter_that_cannot_be_told_is_asked_for_and_quoted_marks_are_none(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text('name\n"a,b"\n"c;d"\n')
    assert read(path)["name"].to_list() == ["a,b", "c;d"]
    path.write_text("name\nx y\na,b\nc;d\nfoo\n")
    with pytest.raises(InputError, match=r"what separates.*delimiter="):
        read(path)


def test_a_nul_does_not_stop_the_search_for_the_delimiter(saved):
    assert read(saved(CLEAN.replace("A Coruña", "A;Coruña").replace("Zürich", "Zür\0ich")))["Town"][0] == "Zürich"


def test_a_quote_within_a_name_hides_no_delimiter(saved):
    assert read(saved('Rim 15";Age\n1;30\n2;40\n')).to_dict(as_series=False) == {'Rim 15"': [1, 2], "Age": [30, 40]}


@pytest.mark.parametrize("name", ["*", "^.*$"])
def test_a_name_that_is_a_pattern_is_refused_as_such(saved, name):
    with pytest.raises(InputError, match="takes for a pattern"):
        read(saved(CLEAN.replace("Age", name)))


def test_in_a_file_of_one_column_a_blank_line_is_a_missing_value(saved):
    assert read(saved('Zone\nA\n\n""\nB\n'), as_text="Zone")["Zone"].to_list() == ["A", None, None, "B"]
