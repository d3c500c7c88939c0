"""The flags of `tables.options.ReadOptions`, for every command that reads a file."""

from discreet.cli.parsing import Parser, by_column, names


def add_reading(parser: Parser) -> None:
    add = parser.add_argument_group("reading the file (needed only where a message asks for one)").add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the object in an R file")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    add("--delimiter", metavar="CHAR", help="what separates the columns, such as ';' or tab")
    add("--header-row", type=int, metavar="N", help="the row that holds the column names, counted from 1")
    add("--no-header", action="store_true", help="the first row is data: name the columns 'column 1' and so on")
    add("--decimal-mark", choices=[".", ","], metavar="MARK", help="'.' or ','")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 01/02/2024")
    add("--date-format", action=by_column(str), metavar="C=FORMAT", help="such as Start=%%Y%%m%%d")
    add("--last-year", action=by_column(int), metavar="C=YEAR", help="for years of two digits, such as Born=2010")
    add("--missing", type=names, action="extend", metavar="A,B", help="more codes for missing, such as --missing=-8")
    add("--as-text", type=names, action="extend", metavar="C,D", help="columns to keep as they are spelt")
    add("--shared", type=names, action="extend", metavar="C,D", help="columns that only look like a person's key")
    add("--empty-person", choices=["drop", "separate"], help="leave out rows with no person, or count each as one")
