"""What recipients do with their packages.

Each function takes what its recipient has: packages, or their rows, and `known`, the keys of the people whom it is
after. None is given a secret. It returns a guess for each of those people, or None where it has nothing to go on.
"""

import re
from collections import Counter
from functools import cache

import numpy as np
import polars as pl

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
_ANYTHING = ("*", "(any)")


@cache
def _range_of(label):
    """The numbers that a label stands for: above the first, and up to the second."""
    numbers = [float(each) for each in re.findall(_NUMBER, label)]
    if label.startswith(("over", "from")):
        return numbers[0], numbers[1] if len(numbers) > 1 else np.inf
    if re.fullmatch(_NUMBER, label):
        return np.nextafter(numbers[0], -np.inf), numbers[0]
    return (numbers[0] - 1e-9, numbers[1]) if len(numbers) > 1 else (-np.inf, numbers[0])


def _covers(label, value, labels):
    if label in _ANYTHING:
        return True
    if label == "(other)":
        return value not in labels
    if isinstance(value, str):
        return value in label.split(" | ")
    low, high = _range_of(label)
    return low < value <= high


def by_likelihood(rows, known, everybody, secret, chance):
    """Knows `chance(person, value)` from the literature, and works out who must stand behind each row.

    People are spread over the rows that fit them, in proportion to those chances, until each person has one row and
    each row one person. That takes from each group whatever its other members are likely to have.
    """
    keys = known.columns
    sorts, cells = (frame.group_by(pl.all(), maintain_order=True).len() for frame in (everybody, rows[*keys, secret]))
    numbered = cells.with_row_index("cell")
    links = [
        (sort, cell, chance(person, value))
        for sort, (person, fitting) in enumerate(zip(sorts.to_dicts(), rows_like(numbered, sorts[keys]), strict=True))
        for cell, value in fitting["cell", secret].iter_rows()
    ]
    sort, cell, flow = map(np.array, zip(*links, strict=True))
    for _ in range(300):
        for end, totals in ((cell, cells["len"].to_numpy()), (sort, sorts["len"].to_numpy())):
            flow = flow * totals[end] / np.bincount(end, flow)[end].clip(1e-300)
    beliefs = sorts[keys][sort].with_columns(cells[secret].gather(cell), flow=flow)
    bets = beliefs.group_by(*keys, secret).sum().sort("flow", secret).unique(keys, keep="last")
    return known.join(bets, on=keys, how="left", maintain_order="left")[secret].to_list()


def rows_like(rows, known):
    """For each known person, the rows whose labels fit them. A column that the file lacks is no help."""
    keys = [name for name in known.columns if name in rows.columns]
    coded = {name: np.unique(rows[name].fill_null("*").to_numpy(), return_inverse=True) for name in keys}

    @cache
    def fitting(name, value):
        labels, codes = coded[name]
        return np.array([_covers(label, value, labels) for label in labels])[codes]

    for person in known.iter_rows(named=True):
        yield rows.filter(
            np.logical_and.reduce([np.ones(len(rows), bool), *(fitting(key, person[key]) for key in keys)])
        )


def groups_of(rows, known):
    """Of the rows that fit each person, those with the fewest blanks: the group that most likely holds them."""
    blanks = pl.sum_horizontal(0, *(pl.col(name) == "*" for name in known.columns if name in rows.columns))
    return [found.filter(blanks == blanks.min()) for found in rows_like(rows, known)]


def _ranked(values):
    return [value for value, _ in Counter(values).most_common()] or [None]


def commonest_in_group(rows, known, secret):
    """Looks each person up, and bets on the value that most of their group hold."""
    return [_ranked(group[secret])[0] for group in groups_of(rows, known)]


def odd_one_out(rows, known, secret):
    """Knows that a lone person is hidden among borrowed rows, and bets that those were picked to differ from them."""
    return [_ranked(group[secret])[-1] for group in groups_of(rows, known)]


def nearly_all_afflicted(rows, known, secret):
    """Says that a person is afflicted if four in five of their group lack the file's usual value."""
    usual = _ranked(rows[secret])[0]
    return [5 * (group[secret] == usual).sum() < len(group) for group in groups_of(rows, known)]


def groups_that_vanished(rows, everybody, k=12):
    """Knows that a group of k people is blanked only if it shares a secret, or as a decoy.

    Small decoys cost least, so it accuses the larger half of the groups that are gone.
    """
    sizes = everybody.group_by(pl.all()).len().filter(pl.col("len") >= k).sort("len", *everybody.columns)
    gone = sizes.join(rows, on=everybody.columns, how="anti", maintain_order="left")
    return gone.tail(len(gone) // 2).drop("len")


def by_position(rows, known, secret):
    """Knows the order of the input, such as by client number, and bets that each group's rows kept it."""
    keys, turn = known.columns, pl.int_range(pl.len()).over(known.columns)
    numbered = (frame.with_columns(turn=turn) for frame in (known, rows))
    return next(numbered).join(next(numbered), on=[*keys, "turn"], how="left", maintain_order="left")[secret].to_list()


def by_household(rows, known, everybody, secret):
    """Knows who lives next door, and finds the one household in the file that is made up like theirs."""
    keys = [name for name in known.columns if name != "home"]
    if "home" not in rows.columns:
        return commonest_in_group(rows, known, secret)
    make_up = pl.concat_str(keys, separator="/").sort().str.join(";").over("home")
    theirs = dict(everybody.select("home", make_up.alias("make_up")).iter_rows())
    known = known.with_columns(make_up=pl.col("home").replace_strict(theirs)).drop("home")
    return commonest_in_group(rows.with_columns(make_up=make_up), known, secret)


def with_blanks_filled(rows, key, clue):
    """Learns from the rows that show a key how it goes with another column, and fills in the blanks."""
    if clue not in rows.columns:
        return rows
    seen = rows.filter(pl.col(key) != "*").group_by(clue).agg(pl.col(key).mode().sort().first())
    likely = pl.col(clue).replace_strict(dict(seen.iter_rows()), default="*")
    return rows.with_columns(pl.when(pl.col(key) == "*").then(likely).otherwise(key).alias(key))


def totals_of_clusters(rows, amount):
    """Multiplies each published mean by the number of rows that carry it."""
    return [float(mean) * count for mean, count in Counter(rows[amount]).items()]


def by_subtraction(smaller, larger, known, secret):
    """Knows who is in one file and not in the other, and bets on the value that their group gained most."""
    pairs = zip(rows_like(smaller, known), rows_like(larger, known), strict=True)
    return [_ranked((Counter(more[secret]) - Counter(fewer[secret])).elements())[0] for fewer, more in pairs]


def gained_nearly_all_afflicted(smaller, larger, known, secret):
    """Says that a group's newcomers are afflicted if four in five of the rows that it gained lack the usual value."""
    usual = pl.col(secret) == _ranked(smaller[secret])[0]
    pairs = zip(rows_like(smaller, known), rows_like(larger, known), strict=True)
    gains = ((len(more) - len(fewer), len(more.filter(usual)) - len(fewer.filter(usual))) for fewer, more in pairs)
    return [everybody > 0 and 5 * healthy < everybody for everybody, healthy in gains]


def groups_that_did_not_grow(smaller, larger, key):
    """Knows that k people joined every group, and that they are held back if they share a secret."""
    before, after = Counter(smaller[key]), Counter(larger[key])
    return [group for group in before if after[group] <= before[group]]


def by_remainder(rows, known, secret, usual):
    """Knows that all but one of a group have the `usual` number of rows, and seeks the count that shows it."""
    counts = (Counter(group[secret]).items() for group in rows_like(rows, known))
    return [next((value for value, count in each if count % usual), None) for each in counts]


def by_intersection(first, second, known, secret):
    """Looks each person up in two files, and bets on the value that both groups hold most often."""
    pairs = zip(groups_of(first, known), groups_of(second, known), strict=True)
    return [_ranked((Counter(one[secret]) & Counter(other[secret])).elements())[0] for one, other in pairs]


def by_path(files, paths, key, secret):
    """A path is a person's `key`, or None, in each file. Bets on a value whose counts rose and fell along it."""
    counts = [Counter(rows[key, secret].iter_rows()) for rows in files]
    values = [value for value, _ in Counter(files[0][secret]).most_common()[1:]]

    def follows(path, value):
        return all(
            np.sign(counts[year][place, value] - counts[year - 1][place, value])
            == (path[year] == place) - (path[year - 1] == place)
            for year in range(1, len(files))
            if path[year] != path[year - 1]
            for place in filter(None, path[year - 1 : year + 1])
        )

    def others(path, value):
        return sum(count[place, value] for count in counts for place in filter(None, path))

    return [
        min((value for value in values if follows(path, value)), key=lambda value: others(path, value), default=None)
        for path in paths
    ]


def values_that_came_and_went(before, during, after, known, secret):
    """For each person, the values that their group holds in the middle file alone."""
    for first, second, third in zip(*(groups_of(rows, known) for rows in (before, during, after)), strict=True):
        yield sorted(set(second[secret]).difference(first[secret], third[secret]))


def values_that_recur(files, known, secret):
    """For each person, the uncommon values that their group holds in every file; none if they fit under two groups."""
    usual = _ranked(files[0][secret])[0]
    for groups in zip(*(groups_of(rows, known) for rows in files), strict=True):
        held = [set(group[secret]) - {usual} for group in groups if len(group)]
        yield sorted(set.intersection(*held)) if len(held) > 1 else []


def by_least_squares(files, knowns, secret):
    """Knows who is in each file, puts each in the narrowest group that fits them, and solves for all their values.

    Returns a guess for each `id`.
    """
    ids = {each: place for place, each in enumerate(pl.concat(known["id"] for known in knowns).unique().sort())}
    values, members, shares = sorted(set(files[0][secret])), [], []
    for rows, known in zip(files, knowns, strict=True):
        keys = [name for name in known.columns if name in rows.columns]
        groups = rows.group_by(keys, maintain_order=True).agg(secret).with_row_index()
        distinct = known.group_by(keys, maintain_order=True).agg("id")
        fitting = [found["index"].to_numpy() for found in rows_like(groups, distinct[keys])]
        breadth, own = np.bincount(np.concatenate(fitting)), np.zeros((len(groups), len(ids)))
        for fits, people in zip(fitting, distinct["id"], strict=True):
            if len(fits):
                own[fits[breadth[fits].argmin()], [ids[each] for each in people]] = 1
        members.append(own)
        shares += [
            [held.count(value) - len(held) / len(values) for value in values] for held in groups[secret].to_list()
        ]
    design = np.concatenate(members)
    solved = design.T @ np.linalg.solve(design @ design.T + 0.01 * np.eye(len(design)), shares)
    return {each: values[best] for each, best in zip(ids, solved.argmax(axis=1), strict=True)}


def by_how_many_went(smaller, larger, known, k=12):
    """Knows that one person left each group, and says that they were afflicted if more than k are gone from it."""
    pairs = zip(rows_like(smaller, known), rows_like(larger, known), strict=True)
    return [len(more) - len(fewer) > k for fewer, more in pairs]


def lost_mostly_afflicted(smaller, larger, known, secret, leavers):
    """Says that a group's leavers were afflicted if it still stands, and lost nearly that many afflicted rows."""
    unusual = pl.col(secret) != _ranked(larger[secret])[0]
    pairs = zip(rows_like(smaller, known), rows_like(larger, known), strict=True)
    return [
        len(fewer) > 0 and len(more.filter(unusual)) - len(fewer.filter(unusual)) >= leavers for fewer, more in pairs
    ]


def joined(first, second):
    """Joins the rows that are alone in each file on the columns that both hold."""
    shared = [name for name in first.columns if name in second.columns]
    first, second = (rows.filter(pl.struct(shared).is_unique()) for rows in (first, second))
    return first.join(second, on=shared)


def distances(rows, known):
    """From each person to each row: numbers in standard deviations, and 1 for each other label."""
    total = np.zeros((len(known), len(rows)))
    for name in known.columns:
        if known[name].dtype.is_numeric():
            theirs, shown = known[name].to_numpy(), rows[name].cast(pl.Float64).to_numpy()
            total += np.abs(theirs[:, None] - shown) / shown.std()
        else:
            codes = np.unique(np.r_[known[name].to_numpy(), rows[name].to_numpy()], return_inverse=True)[1]
            total += codes[: len(known), None] != codes[len(known) :]
    return total


def nearer_of_two(rows, first, second):
    """Knows all about two people, of whom one was in the table, and bets on the one whom a row is nearer to."""
    one, other = (distances(rows, people).min(axis=1) for people in (first, second))
    return np.where(one < other, "first", "second").tolist()


def from_nearest_row(rows, known, secret):
    """Takes the row that is most like each person for theirs."""
    return rows[secret].gather(distances(rows, known).argmin(axis=1)).to_list()


def mentions(package, words):
    """Searches every file, with its name, header, dictionary and note."""
    text = package.text.casefold() if package else ""
    return [word for word in words if word.casefold() in text]


def upper_bound(package, column):
    """Reads a column's bounds from the note, and takes the upper one for the size of its largest value."""
    return float(re.search(rf"{column} from {_NUMBER} to ({_NUMBER})", " ".join(package.text.split()))[1])


def one_more_than(packages, others, by, rows_each=1):
    """Knows how many others each group has, and bets on one more if the noisy counts lie above that, on average."""
    counts = pl.concat(package.figures.select(by, "estimate") for package in packages).group_by(by).mean()
    estimates = dict(counts.iter_rows())
    return [estimates[group] > (count + 0.5) * rows_each for group, count in others.items()]


def left_over(figures, earlier=None):
    """For each town, its total less the jobs that are shown: the sum of the hidden ones, or the change in that."""
    value = pl.col("value").cast(pl.Float64, strict=False)
    cells = figures.with_columns(value)
    if earlier is not None:
        cells = cells.join(earlier.select("town", "job", old=value), on=["town", "job"])
        cells = cells.with_columns(value - pl.col("old"))
    is_total = pl.col("job") == "Total"
    return dict(
        cells.group_by("town").agg(value.filter(is_total).first() - value.filter(~is_total).sum()).drop_nulls().rows()
    )


def by_own_row(rows, known, secret):
    """Can work out one sensitive column of `known` too. Reads the secret where one row of the person's group fits."""
    return [found[secret][0] if len(found) == 1 else None for found in groups_of(rows, known)]


def by_number_of_rows(rows, towns, own, secret):
    """Knows that one person or household in each town has `own` rows, and bets on an unusual value that has as many."""
    counts, unusual = Counter(rows["town", secret].iter_rows()), _ranked(rows[secret])[1:]
    return [next((value for value in unusual if counts[town, value] >= own), None) for town in towns]


def by_rows_that_moved(earlier, later, moves, key):
    """For each move from one group to another, the only kind of row that the first lost and the second gained."""
    before, after = (
        {group: Counter(rows.drop(key).iter_rows()) for (group,), rows in file.group_by(key)}
        for file in (earlier, later)
    )
    nothing = Counter()
    moved = (
        list(
            (before.get(old, nothing) - after.get(old, nothing)) & (after.get(new, nothing) - before.get(new, nothing))
        )
        for old, new in moves
    )
    return [kinds[0] if len(kinds) == 1 else None for kinds in moved]
