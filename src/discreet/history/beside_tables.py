"""Exact tables and a file of true records must not give one reader the same sensitive column.

The file gives the cells that were hidden as cover, and a shown cell less the file's rows gives those who were left out.
No pattern of hidden cells mends both.
"""

from collections.abc import Collection, Sequence

from discreet.history.earlier import Audience, Entered, entered_releases, named
from discreet.history.people import InputHistory
from discreet.model.checks import Check, Claim
from discreet.model.wording import listed

_APART = Claim(
    "no reader holds a sensitive column both in exact tables and in a file of records",
    "a reader could take a file of records from exact tables, and learn the values of the few people who remain",
)


def tables_beside_records(
    people: InputHistory,
    audience: Audience,
    *,
    counted: Collection[str] = (),
    sensitive: Collection[str] = (),
    releases: Sequence[Entered] | None = None,
) -> list[Check]:
    """A failed check, if one is due: for tables with these `counted` columns, or a file with `sensitive` ones.

    `releases` are the register's, if the caller has read them already.
    """
    others, shared = list[Entered](), set[str]()
    for each in entered_releases(people.register) if releases is None else releases:
        theirs = each.footprint
        both = {*counted} & {*theirs.sensitive}
        both |= {*sensitive} & {*(theirs.columns if theirs.tables else ())}
        is_held = each.release.may_have_left and audience.reach(each.audience) in ("same hands", "unknown hands")
        if both and is_held and audience.relationship != "internal" and people.holds_these_people(each):
            others.append(each)
            shared |= both
    if not others:
        return []
    columns = listed(sorted(shared))
    finding = f"This recipient could hold {columns} both in exact tables and in records. See {named(others)}."
    remedy = f"Leave out {columns}. If the other release was never sent, say so with discreet register unsent."
    return [_APART.check("Tables beside records", "fail", finding, remedy)]
