"""Synthetic linked tables as they were written, and whether their keys hold."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import LinkedRows
from discreet.dataset.links import Link, LinkedTables, Links
from discreet.evaluation.released import check_untested, says_nothing
from discreet.model.checks import Check, Claim
from discreet.model.errors import InputError
from discreet.model.wording import counted, listed
from discreet.tables.options import alike

_NAME = "Keys and links"
_LINKED = Claim(
    "the tables join up, under keys that are nobody's", "the tables do not join up, or their keys are real people's"
)


def read_released(
    real: LinkedTables, members: LinkedRows, tables: Mapping[str, pl.DataFrame]
) -> tuple[LinkedRows, list[Check]]:
    """The rows under the real tables' labels. Rows with a repeated key or no parent fail a check, and are left out."""
    frames, faults, untested = dict[str, pl.DataFrame](), [], []
    for name, link in real.links.items():
        header, given = real.headers[name], tables[name]
        spelt = {own: found[0] for own in header if (found := [own] if own in given else alike(own, given.columns))}
        untested += [f"{name}.{own}" for own in given.columns if own not in spelt.values()]
        rows = pl.DataFrame({header[own]: given[as_given] for own, as_given in spelt.items()})
        needed = [*link.on, *(link.key if real.links.children(name) or not link.parent else ())]
        if lacking := [part for part in needed if part not in rows]:
            raise InputError(f'The synthetic table "{name}" lacks the key {listed(lacking)}, so it cannot be linked.')
        if link.key and set(link.key) <= set(rows.columns):
            distinct = rows.drop_nulls(link.key).unique(link.key, keep="first", maintain_order=True)
            faults += [f"{counted(len(rows) - len(distinct), 'empty or repeated key')} in {name}"] * (
                len(distinct) < len(rows)
            )
            rows = distinct
        if len(link.key) == 1 and (key := link.key[0]) in real.own(name) and key in rows and key != link.time:
            copied = (
                0 if says_nothing(key, [rows]) else _among(rows[key], real.tables[name].select([key]).collect()[key])
            )
            faults += [f"{counted(copied, 'real key')} in {name}"] * bool(copied)
        if link.parent:
            keys = frames[link.parent].select(link.on)
            owned = rows.cast(keys.schema, strict=False).join(keys, on=link.on, how="semi")
            faults += [f"{counted(len(rows) - len(owned), 'orphan')} in {name}"] * (len(owned) < len(rows))
            rows = owned
        frames[name] = rows
    attributes = {name: [label for label in real.attributes(name) if label in frames[name]] for name in real.links}
    links = Links((name, _within(link, frames[name].columns)) for name, link in real.links.items())
    made = LinkedRows.of(links, frames, attributes)
    for name, link in links.items():
        if link.time and (ties := _ties(made, name)) and not _ties(members, name):
            faults.append(f"{counted(ties, 'repeated time')} in {name}")
    if faults:
        check = _LINKED.check(
            _NAME,
            "fail",
            f"The synthetic tables have {listed(faults)}.",
            "Use a generator that keeps links, under keys of its own.",
        )
    else:
        check = _LINKED.check(
            _NAME, "pass", "No key is empty, repeated or real, every row has its parent, and no time repeats anew."
        )
    return made, [check, *check_untested(untested)]


def _within(link: Link, columns: list[str]) -> Link:
    key = tuple(part for part in link.key if part in columns)
    return replace(link, key=key, time=link.time if link.time in columns else None)


def _among(keys: pl.Series, real: pl.Series) -> int:
    return int(keys.cast(real.dtype, strict=False).is_in(real.implode()).sum())


def _ties(rows: LinkedRows, name: str) -> int:
    time = rows.columns[name][rows.links[name].time or ""]
    return int(np.count_nonzero(time.eq_missing(time.shift()).to_numpy() & (rows.position(name) > 0)))
