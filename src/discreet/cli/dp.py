"""Release statistics with differential privacy, and charge them to the population's lasting budget.

Bounds and groups that are not declared are found with part of epsilon. Asking again returns the stored answer, free.

examples:
  discreet dp policies.parquet --population motor --epsilon 0.1 --one-row-per-person \\
      --count --by Gender=Female,Male --band Age=25,45,65 -o counts.csv
  discreet dp policies.parquet --population motor --epsilon 0.5 --person PolNum --max-rows 2 \\
      --ratio Numtppd/Exppdays --per 365 --guess 0.15 --bounds Numtppd=0,3 --bounds Exppdays=0,366 -o frequency.csv
  discreet dp policies.parquet --epsilon 0.1 --one-row-per-person \\
      --mean Age --bounds Age=18,100 --where "Age > 65" --preview --size 500 --accuracy 1
"""

from typing import Any

from discreet.cli.parsing import Parser, by_column, names, numbers
from discreet.cli.reading import add_reading
from discreet.report.result import Result


def _bounds(text: str) -> tuple[float, float]:
    low, high = numbers(text)
    return low, high


def configure(parser: Parser) -> None:
    parser.add_argument("data", metavar="DATA", help="the table of people")
    parser.add_argument("-o", "--output", metavar="OUT", help="the file to write; its extension picks the format")
    parser.add_report()

    add = parser.add_argument_group("budget").add_argument
    add("--population", metavar="NAME", help="the people whose budget pays, across files, years and recipients")
    add("--epsilon", type=float, required=True, metavar="E", help="what this release costs, over all its figures")
    add("--budget", type=float, metavar="TOTAL", help="the population's total epsilon, set on first use (default: 1)")
    add("--delta", type=float, metavar="D", help="allows Gaussian noise (default: 0, or 1e-7 to find groups)")
    add("--delta-budget", type=float, metavar="TOTAL", help="its total delta, set on first use (default: 1e-5)")
    add("--recipient", metavar="NAME", help="who the release is for, as the register will show")
    add("--edition", metavar="NAME", help="names this extract, such as its month; each gets fresh noise")
    parser.add_home()

    add = parser.add_argument_group("whose rows").add_argument
    add("--person", metavar="P", help="the column that says whose row it is")
    add("--max-rows", type=int, metavar="N", help="the most rows that one person counts for (default: found)")
    add("--one-row-per-person", action="store_true", help="declare that nobody has two rows")
    add("--weight", metavar="W", help="the column of sampling weights; --bounds W=0,MAX caps them")

    add = parser.add_argument_group("statistics (one or more)").add_argument
    add("--count", action="store_true", help="count rows")
    add("--count-people", action="store_true", help="count people")
    for name in ("sum", "mean", "median"):
        add(f"--{name}", type=names, action="extend", metavar="C", help=f"the {name} of a column")
    add("--quantile", action=by_column(numbers), metavar="C=0.1,0.9", help="quantiles of a column")
    add("--step", type=float, metavar="S", help="find quantiles to the nearest S (default: about 0.1%% of the bounds)")
    add("--histogram", metavar="C", help="count rows by a column's --band, its --bounds in ten, or bands found")
    add("--proportion", action="append", metavar="COND", help="the share of rows that meet a condition")
    add("--ratio", metavar="A/B", help="one sum over another, such as claims over exposure")
    add("--per", type=float, metavar="N", help="give the ratio for N units of B, such as 365 days")
    add("--guess", type=float, metavar="R", help="a public guess at the ratio, to split the budget well")
    add("--public-n", type=int, metavar="N", help="declare the number of rows public, for the textbook mean")
    add("--plan", metavar="FILE.toml", help="many tables under one epsilon")

    add = parser.add_argument_group("bounds, groups and rows").add_argument
    add("--bounds", action=by_column(_bounds), metavar="C=LO,HI", help="values beyond these count as the nearest")
    add(
        "--by",
        action=by_column(names, bare=True),
        metavar="C=v1,v2",
        help="group by these; repeat to cross; a bare C finds them",
    )
    add("--band", action=by_column(numbers), metavar="C=25,35", help="group by bands, closed on the right")
    add("--where", action="append", metavar="COND", help='keep rows such as "Age > 65" or "Type in A,B"; repeatable')

    add = parser.add_argument_group("before spending").add_argument
    add("--preview", action="store_true", help="show the error to expect; reads no data and spends nothing")
    add("--size", type=int, metavar="N", help="about how many rows a table covers")
    add("--accuracy", type=float, metavar="M", help="the wanted 95%% margin, in the statistic's units")
    add_reading(parser)


def execute(options: dict[str, Any]) -> Result:
    from discreet.api.dp import private_statistics

    result: Result = private_statistics(**options)
    return result
