"""Write a file in which every row has the same keys as the rows of at least k - 1 other people.

Only the keys and the columns that you name are written. A suppressed cell holds *.

examples:
  discreet kanon policies.csv --keys Gender,Age,Density -k 12 -o safe.csv
  discreet kanon policies.csv --keys Gender,Age --band Age=25,45,65 --keep Numtppd -k 50 -o safe.parquet
  discreet kanon survey.csv --keys region,sex,age --household home --weight weight -k 5 -o public.csv
"""

import argparse
from typing import Any

from discreet.cli.entry import add_entry
from discreet.cli.keys import add_keys
from discreet.cli.parsing import Parser, names
from discreet.cli.reading import add_reading
from discreet.report.result import Result


def configure(parser: Parser) -> None:
    columns: dict[str, Any] = {"type": names, "action": "extend", "metavar": "C,D"}
    add = parser.add_argument
    add("data", metavar="DATA", help="the table")
    add("-k", type=int, required=True, help="the fewest people in a class")
    add("-o", "--output", metavar="OUT", help="the file to write; without it, only the cost is measured")
    add("--keep", **columns, help="columns that the recipient cannot know, written as they are")
    add("--withhold-proxies", action="store_true", help="leave out, rather than refuse, a column that gives back a key")
    add("--target", metavar="C", help="also measure what a model of this column loses")
    add("--seed", type=int, help="repeats a run; keep it secret")
    parser.add_report()
    add_keys(parser)

    add = parser.add_argument_group("letting the tool make columns coarser").add_argument
    add(
        "--recoding",
        choices=["global", "local"],
        help="local gives each class the finest labels that it can afford (default: if a sensitive column needs it)",
    )
    add("--search", action=argparse.BooleanOptionalAction, help="generalise undeclared keys (default: if all are)")
    add(
        "--max-suppression",
        type=float,
        metavar="SHARE",
        help="refuse past this share of cells; the search aims at 0.15",
    )
    add("--microaggregate", **columns, help="replace these keys or sensitive numbers by means of k people")
    add("--band-sensitive", action="store_true", help="band the sensitive numbers that have no bands")

    add = parser.add_argument_group("suppression").add_argument
    add("--importance", choices=["ordered", "equal"], help="spare earlier keys first (default), or lose fewest cells")
    add("--diversity", type=int, metavar="L", help="the fewest values of each sensitive column in a class")
    add("--closeness", type=float, metavar="T", help="how far a class's sensitive values may be from the whole file's")
    add("--max-certainty", type=float, metavar="SHARE", help="the most of a class with a minority value (default: 0.7)")
    add("--strata", **columns, help="keys that are never suppressed")
    add("--linked", type=names, action="append", metavar="A,B", help="suppress these together; repeat for each set")
    add("--household-keys", **columns, help="suppress these for whole households, as well as those that members share")
    add_entry(parser)
    add_reading(parser)


def execute(options: dict[str, Any]) -> Result:
    from discreet.api.kanon import k_anonymise

    return k_anonymise(**options)
