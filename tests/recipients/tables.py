"""Tables of invented people, each with a secret planted in it.

`diagnosis` has five equally likely values, drawn apart from everything else, so no pattern can predict it: a recipient
who does has learnt about the person. Most functions return the table, and the people whom the recipient is after.
"""

import datetime
import itertools
import string

import numpy as np
import polars as pl

DIAGNOSES = ["asthma", "cancer", "diabetes", "epilepsy", "gout"]


def names(count, stem="Town"):
    """Labels with no digits, so that none looks like a code."""
    return [stem + "".join(pair) for pair in itertools.product(string.ascii_lowercase, repeat=2)][:count]


def with_secrets(rng, keys):
    """In random order, with a client number and a diagnosis."""
    count = len(keys)
    ids = [f"C{number}" for number in rng.choice(9_000_000, count, replace=False) + 1_000_000]
    return keys[rng.permutation(count)].with_columns(id=pl.Series(ids), diagnosis=rng.choice(DIAGNOSES, count))


def by_town_and_sex(rng, sizes):
    """`sizes` gives the people of each town and sex."""
    keys = [key for key, size in sizes.items() for _ in range(size)]
    return with_secrets(rng, pl.DataFrame(keys, schema=["town", "sex"], orient="row"))


def even_towns(rng, towns, size):
    return by_town_and_sex(rng, dict.fromkeys(itertools.product(names(towns), "FM"), size))


def _with_costs(rng, jobs, each, claimants):
    keys = pl.DataFrame(list(itertools.product(names(16), jobs, range(each))), ["town", "job", "place"], orient="row")
    cost = pl.Series(rng.uniform(2000, 6000, len(keys)).round(2)) * (keys["place"] < claimants)
    return with_secrets(rng, keys.select("town", "job", cost=cost)).drop("diagnosis")


def ordinary_jobs(rng, each=15, claimants=15):
    return _with_costs(rng, names(6, "Job"), each, claimants)


def judges_and_pilots(rng, each, claimants):
    """So many of either in every town, of whom the `claimants` have a cost."""
    return _with_costs(rng, ["judge", "pilot"], each, claimants)


def portfolio(rng, count):
    """An ordinary book: premiums rise with age, and one client in seven has a claim, from a heavy tail."""
    age = rng.integers(18, 81, count)
    columns = {
        "sex": rng.choice(["F", "M"], count),
        "age": age,
        "town": rng.choice(names(4), count, p=[0.4, 0.3, 0.2, 0.1]),
        "premium": (rng.lognormal(5, 0.2, count) * age / 20).round(2),
        "claim": (rng.lognormal(7, 1.2, count) * (rng.random(count) < 1 / 7)).round(2),
    }
    return with_secrets(rng, pl.DataFrame(columns))


def lone_men(rng, towns=100):
    """Every other town has one man. Its women hold each diagnosis often enough to lend any."""
    lonely = names(2 * towns)[::2]
    sizes = {(town, sex): 1 if sex == "M" and town in lonely else 80 for town in names(2 * towns) for sex in "FM"}
    table = by_town_and_sex(rng, sizes)
    return table, table.filter(pl.col("town").is_in(lonely), sex="M")


def lone_men_over_the_years(rng, towns, years):
    """Each town has one man, who stays. A fifth of the women are replaced each year.

    Most people have no diagnosis, and the rest have one of many rare ones, which lasts.
    """
    places, diagnoses = names(towns), names(3 * towns, "Rare")

    def people(sex, count):
        table = with_secrets(rng, pl.DataFrame({"town": np.resize(places, count), "sex": sex}))
        return table.with_columns(diagnosis=np.where(rng.random(count) < 0.55, "well", rng.choice(diagnoses, count)))

    men, women = people("M", towns), [people("F", 150 * towns)]
    while len(women) < years:
        women.append(pl.concat([women[-1][30 * towns :], people("F", 30 * towns)]).unique("id", maintain_order=True))
    return [pl.concat([men, each]).unique("id", maintain_order=True) for each in women], men


def with_rare_diagnoses(rng, towns, each, well=0.55):
    """So many people in each town. Those who are not well have one of 150 diagnoses."""
    table = by_town_and_sex(rng, dict.fromkeys(itertools.product(names(towns), "F"), each))
    diagnoses = np.where(rng.random(len(table)) < well, "well", rng.choice(names(150, "Rare"), len(table)))
    return table.select("town", id=pl.col("id") + f"-{rng.integers(10**6)}", diagnosis=diagnoses)


def years_of_rare_diagnoses(rng, towns, years):
    """Each year, 15 of every town's first 150 people leave, and 15 others come to stay."""
    first = with_rare_diagnoses(rng, towns, 150)
    came = [with_rare_diagnoses(rng, towns, 15) for _ in range(years - 1)]
    turn = pl.int_range(pl.len()).over("town")
    return [pl.concat([first.filter(turn >= 15 * year), *came[:year]]) for year in range(years)]


def with_some_moves(rng, years, spared=()):
    """Each year one person in 200 moves under their own number, which shows that a move brings no new one."""
    moved, homes, towns = [years[0]], {}, years[0]["town"].unique().sort()
    for year in years[1:]:
        movers = rng.choice(year.filter(~pl.col("id").is_in(list(spared)))["id"], len(year) // 200, replace=False)
        homes |= dict(zip(movers, rng.choice(towns, len(movers)), strict=True))
        moved.append(year.with_columns(town=pl.col("id").replace_strict(homes, default=pl.col("town"))))
    return moved


def with_illnesses_by_sex(rng, table):
    """Every man has one of four illnesses that no woman has."""
    theirs = pl.Series(rng.choice(names(4, "Prostate"), len(table)))
    return table.with_columns(diagnosis=theirs.zip_with(table["sex"] == "M", table["diagnosis"]))


def lone_trades(rng, regions, strangers):
    """Each pair of trades has four diagnoses of its own, and four ranges of pay. The last town of each region is all of
    one trade, but for one person from each of `strangers` other pairs.
    """
    trades = names(2 + 2 * strangers, "Trade")
    sizes = {(town, trade): 25 for town in names(2) for trade in trades}
    sizes |= {("Townzz", trade): 1 for trade in trades[::2]} | {("Townzz", trades[0]): 40}
    keys = [(region, *key) for region in names(regions, "Region") for key, size in sizes.items() for _ in range(size)]
    table = with_secrets(rng, pl.DataFrame(keys, schema=["region", "town", "trade"], orient="row"))
    pair = pl.col("trade").replace_strict(trades, np.arange(len(trades)) // 2)
    code = pair + (1 + strangers) * pl.Series(rng.integers(0, 4, len(table)))
    table = table.with_columns(
        diagnosis=code.replace_strict(dict(enumerate(names(2 * len(trades), "Illness")))),
        pay=1000 * code + pl.Series(rng.uniform(0, 999, len(table)).round(2)),
    )
    return table, table.filter(pl.col("trade") != trades[0], town="Townzz")


def one_very_old(rng, towns=120):
    """Every town has thirty people in their sixties and one of 95. Only the very old have four of the diagnoses."""
    table = by_town_and_sex(rng, {(town, "F"): 31 for town in names(towns)})
    is_old = pl.col("town").is_first_distinct()
    table = table.with_columns(
        age=pl.when(is_old).then(95).otherwise(pl.Series(rng.choice([62, 67], len(table)))),
        diagnosis=pl.when(is_old).then(pl.Series(rng.choice(names(4, "Frailty"), len(table)))).otherwise("diagnosis"),
    )
    return table, table.filter(age=95)


def afflicted_towns(rng, *, men=20, women=60, towns=150, every=3):
    """A tenth of the people are afflicted at random, and all the men of some towns. A size may be a range."""
    struck, sizes = names(towns)[::every], {"M": men, "F": women}
    table = by_town_and_sex(rng, {(town, sex): rng.choice(np.r_[sizes[sex]]) for town in names(towns) for sex in "FM"})
    is_target = pl.col("town").is_in(struck) & (pl.col("sex") == "M")
    table = table.with_columns(afflicted=is_target | pl.Series(rng.random(len(table)) < 0.1))
    return with_afflictions(rng, table), table.filter(is_target).unique("town", maintain_order=True)


def with_afflictions(rng, table):
    """Two ways for a table to show who is `afflicted`: one value, or any amount."""
    amounts = pl.Series(rng.lognormal(8, 1, len(table)).round(2))
    return table.with_columns(
        hiv=pl.when("afflicted").then(pl.lit("positive")).otherwise(pl.lit("negative")),
        arrears=pl.when("afflicted").then(amounts).otherwise(0),
    )


def on_the_map(rng, count=2000):
    """Each client's home, to a tenth of a metre, under names that say nothing of what they are."""
    place = {name: rng.uniform(low, low + 1e5, count).round(1) for name, low in (("gx", 4e5), ("gy", 1e5))}
    table = with_secrets(rng, pl.DataFrame({"sex": rng.choice(["F", "M"], count), **place}))
    return table, table.head(150)


def many_details(rng, count=3000):
    """No column says much, and together they single nearly everybody out."""
    details = {name: rng.choice(names(6, name), count) for name in ("cover", "fuel", "channel", "payment")}
    table = with_secrets(rng, pl.DataFrame({"sex": rng.choice(["F", "M"], count), **details}))
    return table, table.head(150)


def households(rng, count=700):
    home = np.repeat(np.arange(count), rng.integers(1, 8, count))
    columns = {
        "home": home + 5000,
        "town": rng.choice(names(3), count)[home],
        "sex": rng.choice(["F", "M"], len(home)),
        "generation": rng.choice(["child", "young", "middle", "old"], len(home)),
    }
    table = with_secrets(rng, pl.DataFrame(columns))
    is_large = pl.len().over("home") >= 5
    return table, table.filter(is_large & pl.struct("home", "sex", "generation").is_unique()).head(150)


def weighted_survey(rng, jobs=100):
    """The weight is the region's. Each job has a region where only one respondent does it."""
    regions = names(4, "Region")
    sizes = {(job, region): 30 for job in names(jobs, "Job") for region in regions}
    sizes |= {(job, region): 1 for job in names(jobs, "Job") for region in rng.choice(regions, 1)}
    table = by_town_and_sex(rng, sizes).rename({"town": "job", "sex": "region"})
    table = table.with_columns(weight=pl.col("region").replace_strict(regions, [100.0, 137.5, 212.5, 325.0]))
    return table, table.filter(pl.struct("job", "region").is_unique())


def one_large_claim(rng):
    """Everybody else's claims together are a small part of it."""
    table, amount = even_towns(rng, 3, 200), round(rng.uniform(2e6, 9e6), 2)
    return table.with_columns(claim=np.r_[amount, rng.uniform(100, 900, len(table) - 1).round(2)]), amount


def payroll(rng, people=400, months=36):
    """A row for each person and month. Only the e-mail address says whose it is."""
    born = [datetime.date(1950, 1, 1) + datetime.timedelta(int(days)) for days in rng.integers(0, 18_000, people)]
    columns = {
        "sex": rng.choice(["F", "M"], people),
        "birth": born,
        "salary": rng.lognormal(10.5, 0.5, people).round(2),
    }
    staff = with_secrets(rng, pl.DataFrame(columns)).with_columns(email=pl.format("{}@example.org", "id")).drop("id")
    return staff.join(pl.DataFrame({"month": range(1, months + 1)}), how="cross"), staff


def fleet_owner(rng, count=3000):
    """One client has 60 rows, and is alone in their town. Another row has lost its client number."""
    table = portfolio(rng, count).select("sex", "town", "premium", client_id="id")
    fleet = table[[0] * 60].with_columns(town=pl.lit("Quietwater"), premium=rng.lognormal(6, 0.2, 60).round(2))
    return pl.concat([table[1:], fleet]).with_columns(
        pl.when(pl.int_range(pl.len()) != 5).then("client_id")
    ), "Quietwater"


def contracts(rng, count=1500):
    """Most contracts have one row and some have two, under a name that does not say "number"."""
    table = portfolio(rng, count).select("sex", "age", "premium", insurance_contract="id")
    return pl.concat([table, table.head(count // 5)]), table["insurance_contract"].head(100).to_list()


def one_of_a_kind(rng, count=3000):
    """The first person has a job, an illness and a salary that nobody else has. Typed columns list their labels."""
    table, marks = portfolio(rng, count), ["Lighthousekeeper", "Kuru", "7654321"]
    is_first = pl.int_range(pl.len()) == 0
    jobs = [*names(3, "Job"), marks[0]]
    return table.select(
        "id",
        "sex",
        job=pl.when(is_first)
        .then(pl.lit(marks[0]))
        .otherwise(pl.Series(rng.choice(jobs[:3], count)))
        .cast(pl.Enum(jobs)),
        diagnosis=pl.when(is_first).then(pl.lit(marks[1])).otherwise("diagnosis").cast(pl.Enum([*DIAGNOSES, marks[1]])),
        salary=pl.when(is_first).then(float(marks[2])).otherwise(pl.col("premium") * 100),
    ), marks


def two_years(rng, *, towns=60, size=40):
    """The second year has one more woman in every town."""
    later = even_towns(rng, towns, size)
    newcomers = later.filter(sex="F").unique("town", maintain_order=True)
    return later.join(newcomers, on="id", how="anti", maintain_order="left"), later, newcomers


def between_two_edges(rng, towns=60):
    """Everybody is 30 or 50, but for one person of 41 in each town."""
    table = even_towns(rng, towns, 30).with_columns(
        age=pl.col("sex").replace_strict({"F": 30, "M": 50}), sex=pl.lit("F")
    )
    table = table.with_columns(age=pl.when(pl.col("town").is_first_distinct()).then(41).otherwise("age"))
    return table, table.filter(age=41)


def crossed_groups(rng, side=12, grids=8):
    """Each town shares one person with each of twelve jobs. Here `diagnosis` has 96 values."""
    cells = itertools.product(range(grids), range(side), range(side))
    towns, jobs = names(grids * side), names(grids * side, "Job")
    keys = pl.DataFrame([(towns[g * side + a], jobs[g * side + b]) for g, a, b in cells], ["town", "job"], orient="row")
    table = with_secrets(rng, keys).with_columns(diagnosis=rng.permutation(np.resize(names(96, "Illness"), len(keys))))
    return table, table


def one_more_or_not(rng, *, rows_each=1, towns=600, size=100):
    """A coin decides whether each town has one more client. Also returns the others' counts."""
    others, present = dict.fromkeys(names(towns), size), rng.random(towns) < 0.5
    table = by_town_and_sex(rng, {(town, "F"): size for town in others})
    extra = pl.DataFrame({"town": names(towns)}).filter(present).with_columns(id="X" + pl.col("town"))
    return pl.concat([table["town", "id"], extra] * rows_each), others, present


def nineteen_or_twenty(rng, columns=8, jobs=8, count=12_000):
    """A coin decides whether 19 or 20 people hold each rare job: the fewest that a label must have to be named."""
    table, rare, has_twenty = {}, names(columns * jobs, "Rare"), rng.random(columns * jobs) < 0.5
    for column, own in zip(
        names(columns, "occupation_"), np.arange(columns * jobs).reshape(columns, jobs), strict=True
    ):
        held = np.repeat(np.array(rare)[own], 19 + has_twenty[own])
        table[column] = rng.permutation(np.r_[held, rng.choice(names(12, "Job"), count - len(held))])
    return pl.DataFrame(table), rare, has_twenty


FORTUNES = 9


def one_fortune_each(rng, columns=14, count=20_000):
    """In each column, 19 people are known to be richest. The twentieth's income has one of `FORTUNES` lengths."""
    digits = dict(zip(names(columns, "income_"), rng.integers(6, 6 + FORTUNES, columns).tolist(), strict=True))
    fortunes = {name: [*rng.uniform(1e14, 2e14, 19), 1.5 * 10 ** (length - 1)] for name, length in digits.items()}
    incomes = {name: rng.permutation(np.r_[top, rng.lognormal(10, 0.2, count)]) for name, top in fortunes.items()}
    return pl.DataFrame(incomes).select(pl.all().round(2)), digits
