"""Write a table of true figures with all its totals, in which no cell tells of a few people.

An unsafe cell holds *, and so do the cells from which it could be worked out. Total labels a margin.

examples:
  discreet tabulate policies.csv --by Region,Age --band Age=25,45,65 --sum Cost -o costs.xlsx
  discreet tabulate policies.csv --by Region,Town --within Town=Region --count --recipient regulator -o towns.csv
  discreet tabulate policies.csv --by Region --ratio Claims/Days --per 365 --where "Age > 65" -o frequency.csv
"""

from typing import Any

from discreet.cli.entry import add_entry
from discreet.cli.keys import add_generalisations
from discreet.cli.parsing import Parser, by_column, names, numbers
from discreet.cli.reading import add_reading
from discreet.report.result import Result


def configure(parser: Parser) -> None:
    columns: dict[str, Any] = {"type": names, "action": "extend", "metavar": "C,D"}
    add = parser.add_argument
    add("data", metavar="DATA", help="the table of people")
    add("--by", **columns, help="the columns whose combinations are the cells")
    add("-o", "--output", metavar="OUT", help="the file to write; .xlsx gets a cross-table")
    add("--within", action=by_column(str), metavar="C=D", help="C subdivides D, and the table has subtotals")
    add("--where", action="append", metavar="COND", help='keep rows such as "Age > 65" or "Type in A,B"; repeatable')
    add("--person", metavar="P", help="the column that says whose row it is; the rules then count people")
    add("--one-row-per-person", action="store_true", help="declare that nobody has two rows")
    add("--weight", metavar="W", help="multiply every count and amount by this column")
    parser.add_report()

    add = parser.add_argument_group("figures").add_argument
    add("--count", action="store_true", help="count rows")
    add("--sum", **columns, help="add up these columns")
    add("--mean", **columns, help="average these columns")
    add("--ratio", metavar="A/B", help="one sum over another, such as claims over exposure")
    add("--per", type=float, metavar="N", help="give the ratio for N units of B, such as 365 days")

    add = parser.add_argument_group("what makes a cell unsafe").add_argument
    add("--policy", metavar="policy.toml", help="the thresholds (default: the built-in ones)")
    add("-k", type=int, help="the fewest people in a cell (default: 12)")
    add("--p-percent", type=float, metavar="P", help="no contributor may be estimated to within P%% (default: 10)")
    add("--dominance", type=numbers, metavar="N,K", help="the N largest contributors may hold at most K%% of a cell")
    add("--sensitive", **columns, help="hide a group whose people all share a value of these")
    add("--public-labels", **columns, help="write even the rare labels of these, which are a public list")
    add("--merge-bands", **columns, help="merge neighbouring bands of these, to spare unsafe cells")
    add_generalisations(parser)
    add_entry(parser)
    add_reading(parser)


def execute(options: dict[str, Any]) -> Result:
    from discreet.api.tabulate import tabulate

    return tabulate(**options)
