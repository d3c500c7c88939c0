"""Lend a blanked person some of the people who hid them before.

Rows are lent to a small class at random. If each file drew others, the person whom they hide would be all that its
classes had in common, and a rare value that kept turning up there would be theirs. Who is lent again depends on the
keys and on a secret hash, and on no value of the person who is hidden.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.anonymity.result import KAnonymity
from discreet.anonymity.ties import cover_wanted
from discreet.history.alignment import aligned
from discreet.history.contents import Contents
from discreet.history.memberships import mixed
from discreet.history.people import PERSON
from discreet.model.recodings import SUPPRESSED
from discreet.tables.suppression import GROUP

_FROM = "__from"


def to_lend_again(result: KAnonymity, later: Contents, earlier: Sequence[Contents]) -> pl.DataFrame:
    """`PERSON`, and the `GROUP` that each must move to. `later` is the contents of `result`."""
    anonymiser, moves = result.anonymiser, pl.DataFrame(schema={PERSON: pl.Int64, GROUP: pl.Int32})
    if not result.suppressed_cells or anonymiser.household_keys or anonymiser.roles.averaged_keys:
        return moves  # one person cannot be moved without their household, or without changing a mean
    keyed_alike = [file for file in earlier if later.basis is not None and file.basis == later.basis]
    files = [_blanked(pair.earlier) for pair in aligned(keyed_alike, later) if pair.lasting]
    if not files:
        return moves
    labels, pasts = anonymiser.grouping.labels.select(list(anonymiser.keys)), list(map(str, range(len(files))))
    is_blank = pl.lit(labels.select(pl.any_horizontal(pl.all().eq_missing(SUPPRESSED))).to_series()).gather(GROUP)
    people = anonymiser.grouping.grouped().select([PERSON, GROUP]).collect().unique()
    people = people.with_columns(spare=pl.len().over(GROUP).cast(pl.Int64) - anonymiser.model.people)
    people = people.filter(pl.col(PERSON).is_unique())
    for past, file in zip(pasts, files, strict=True):
        people = people.join(file.rename({"class": past}), on=PERSON, how="left")
    people = people.filter(pl.any_horizontal(pl.col(pasts).is_not_null()))
    people = people[np.argsort(mixed(people[PERSON].to_numpy().astype(np.uint64)))]

    # Longest histories first, since whoever shares one also shares each part of it.
    histories = people.filter(is_blank).select(pl.col(pasts).is_not_null()).unique().rows()
    for history in sorted(histories, key=lambda each: (sum(each), each), reverse=True):
        shared = [past for past, was_blanked in zip(pasts, history, strict=True) if was_blanked]
        found = _lent(people.drop_nulls(shared), shared, is_blank, labels, int(cover_wanted(result.k)) + 1)
        moves = pl.concat([moves, found.select(PERSON, GROUP)])
        lost = pl.col(PERSON).is_in(found[PERSON].implode())
        people = people.with_columns(spare=(pl.col("spare") - lost.sum().over(GROUP)) * ~lost)
        people = people.update(found.select(PERSON, GROUP), on=PERSON)
    return moves


def _lent(people: pl.DataFrame, past: list[str], is_blank: pl.Expr, labels: pl.DataFrame, wanted: int) -> pl.DataFrame:
    """Those who bring to `wanted` the people of a blanked class who have the same `past` classes."""
    short = people.filter(is_blank).group_by(*past, GROUP).len().filter(pl.col("len") < wanted)
    pairs = people.rename({GROUP: _FROM}).join(short, on=past, maintain_order="left").sort(GROUP, maintain_order=True)
    own, theirs = labels[pairs[_FROM]], labels[pairs[GROUP]]
    fits = (theirs[key].eq_missing(own[key]) | theirs[key].eq_missing(SUPPRESSED) for key in labels.columns)
    turn = pl.int_range(pl.len())
    return (
        pairs.filter(*fits, pl.col(_FROM) != pl.col(GROUP))
        .unique(PERSON, keep="first", maintain_order=True)
        .filter(turn.over(_FROM) < pl.col("spare"))
        .filter(turn.over(*past, GROUP) < wanted - pl.col("len"))
    )


def _blanked(file: Contents) -> pl.DataFrame:
    """`PERSON` and `class`, for those who lost a cell. Of several classes, the first."""
    lost = file.blanks(file.keys).any(axis=1)
    rows = pl.DataFrame({PERSON: file.person[lost].astype(np.int64), "class": file.classes[lost]})
    return rows.unique(PERSON, keep="first")
