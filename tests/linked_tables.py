"""Invented portfolios of linked tables, and specs over them."""

import datetime
import json
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

BOOK = {
    "clients": {"key": "client"},
    "policies": {"key": "policy", "parent": "clients"},
    "years": {"key": ["policy", "year"], "parent": "policies", "time": "year"},
    "claims": {"key": "claim", "parent": "years", "time": "day"},
}
FLEETS = {
    "firms": {"key": "id"},
    "covers": {"key": "id", "parent": "firms", "on": "firm"},
    "losses": {"parent": "covers", "on": "cover"},
    "drivers": {"parent": "firms", "on": "firm"},
}


def places(counts):
    """For each child, its parent and its place among that parent's children."""
    parent = np.repeat(np.arange(len(counts)), counts)
    return parent, np.arange(len(parent)) - (np.cumsum(counts) - counts)[parent]


@cache
def book(clients=2500, seed=1):
    """Four levels. Ages rise, cars are replaced now and then, premiums follow claims, and some clients claim more."""
    random = np.random.default_rng(seed)
    born, region = random.integers(1945, 1998, clients), random.choice(["North", "South", "East", "West"], clients)
    frailty = random.gamma(1.0, 1.0, clients)
    client, _ = places(1 + random.poisson(0.4, clients))
    cover, start = random.choice(["Basic", "Full"], len(client)), random.integers(2016, 2022, len(client))
    policy, place = places(np.minimum(2024 - start, random.geometric(0.2, len(client))))
    year = start[policy] + place
    age = year - born[client][policy]
    number = random.poisson(0.25 * frailty[client][policy] * np.where(age < 30, 1.8, 1)).clip(max=8)
    is_new = (place == 0) | (random.random(len(year)) < 0.12)
    value = (100 * np.rint(random.lognormal(5, 0.5, is_new.sum())))[np.cumsum(is_new) - 1]
    growth = 0.03 + 0.15 * np.roll(number, 1).clip(max=2) + random.normal(0, 0.02, len(year))
    growth = np.cumsum(np.where(place == 0, 0, growth))
    base = np.log(300 + 150 * (cover == "Full")) + random.normal(0, 0.25, len(client))
    premium = np.exp(base[policy] + growth - growth[place == 0][policy]).round(2)
    row, turn = places(number)
    begins = (year - 1970).astype("datetime64[Y]").astype("datetime64[D]")
    day = np.concatenate([np.sort(random.choice(365, count, replace=False)) for count in number[number > 0]])
    amount = (random.lognormal(6.5, 1, len(row)) * np.where(cover[policy][row] == "Full", 1.5, 1)).round(2)
    years = {
        "policy": policy + 1,
        "year": year,
        "begins": begins,
        "ends": begins + 364,
        "age": age,
        "value": value,
        "premium": premium,
        "number": number,
        "cost": np.bincount(row, amount, len(year)).round(2),
    }
    claims = {"claim": np.arange(len(turn)) + 1, "policy": policy[row] + 1, "year": year[row]}
    names = np.char.add("C", np.arange(clients).astype(str))
    return {
        "clients": pl.DataFrame({"client": names, "born": born, "region": region}),
        "policies": pl.DataFrame({"policy": np.arange(len(client)) + 1, "client": names[client], "cover": cover}),
        "years": pl.DataFrame(years),
        "claims": pl.DataFrame(claims | {"day": begins[row] + day, "amount": amount}),
    }


@cache
def fleets(firms=1500, seed=1):
    """Up to 80 covers, mostly of a firm's own make. Two tables hang from the firms, and three have a column "kind"."""
    random = np.random.default_rng(seed)
    trade, taste = random.integers(0, 4, firms), random.integers(0, 8, firms)
    size = np.ceil(random.lognormal(1 + 0.3 * trade, 0.9)).clip(max=80).astype(int)
    firm, _ = places(size)
    make = np.where(random.random(len(firm)) < 0.7, taste[firm], random.integers(0, 8, len(firm)))
    worth = np.exp(9.5 + 0.1 * make + random.normal(0, 0.4, firms)[firm] + random.normal(0, 0.2, len(firm))).round(-1)
    start = np.datetime64(datetime.date(2020, 1, 1)) + random.integers(0, 900, len(firm))
    days = np.where(random.random(len(firm)) < 0.7, 365, random.integers(20, 365, len(firm)))
    cover, _ = places(random.poisson(0.3 * days / 365 * random.gamma(3, 1 / 3, firms)[firm]))
    employer, _ = places(random.poisson(1 + size / 4))
    covers = {"id": np.arange(len(firm)), "firm": firm, "kind": np.char.add("Make ", make.astype(str)), "worth": worth}
    losses = {"cover": cover, "date": start[cover] + (random.random(len(cover)) * days[cover]).astype(int)}
    drivers = {"firm": employer, "kind": random.choice(["Staff", "Agency"], len(employer))}
    return {
        "firms": pl.DataFrame({"id": np.arange(firms), "kind": np.char.add("Trade ", trade.astype(str))}),
        "covers": pl.DataFrame(covers | {"start": start, "end": start + days}),
        "losses": pl.DataFrame(losses | {"paid": (worth[cover] * random.beta(1, 9, len(cover))).round(2)}),
        "drivers": pl.DataFrame(drivers | {"age": random.integers(21, 66, len(employer))}),
    }


def together(one, other):
    """The people of two `LinkedRows`, with the columns of the second."""
    columns = {
        name: {label: pl.concat([one.columns[name][label], each]) for label, each in own.items()}
        for name, own in other.columns.items()
    }
    parents = {
        name: np.append(one.parents[name], each + one.size(other.links[name].parent or name))
        for name, each in other.parents.items()
    }
    return replace(other, columns=columns, parents=parents)


def write_linked(folder, tables, links, more="", name="linked.toml"):
    """The tables as Parquet, and a file that describes them, followed by `more`."""
    folder.mkdir(exist_ok=True)
    text = ""
    for table, lines in links.items():
        tables[table].write_parquet(folder / f"{table}.parquet")
        text += f"[tables.{table}]\npath = '{table}.parquet'\n"
        text += "".join(f"{key} = {json.dumps(value)}\n" for key, value in lines.items())
    (folder / name).write_text(text + more, "utf-8")
    return folder / name


BOOK_SPEC = """
[data]
population = "book"

[columns]
born = { role = "quasi", bands = [1960, 1980] }
region = { role = "quasi", values = ["North", "South", "East", "West"] }
cover = { role = "quasi", values = ["Basic", "Full"] }
year = { role = "quasi" }
age = { role = "quasi" }
premium = { role = "other" }
number = { role = "sensitive", bounds = [0, 4] }
day = { role = "quasi" }
amount = { role = "sensitive", description = "Paid in euros" }
"""
