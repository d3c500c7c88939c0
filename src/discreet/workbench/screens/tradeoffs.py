"""Step four: the price of k or of epsilon, the tables asked for, and real beside synthetic."""

import math
from collections.abc import Mapping
from statistics import median
from typing import Any

from flask import request

from discreet.model.errors import InputError
from discreet.model.names import same_name
from discreet.model.wording import capitalised, listed, percent
from discreet.release.drafting.recipients import technique_of
from discreet.release.tradeoff import usual_values
from discreet.spec.editing import RawSpec, put, value_at
from discreet.spec.faults import validate
from discreet.spec.statistics import TableRequest
from discreet.workbench.screen import Screen, Visit

_STATISTICS = {"sum": "total", "mean": "average", "median": "median"}


def show(visit: Visit, name: str | None = None) -> str:
    entry, name = visit.recipient(name), str(name)
    job = visit.awaited(visit.jobs.review())
    if (review := job.result) is None:
        return visit.render("tradeoffs", job=job, name=name)
    context, technique = review.context, technique_of(review.context, entry)
    takes = technique.Options.model_fields if technique else {}
    setting = next((key for key in ("epsilon", "k") if key in takes), "")
    stops = usual_values(context, entry["relationship"], setting) if setting else []
    least = stops[0] if setting == "k" else None
    value = entry.get(setting, least)
    value = value if isinstance(value, int | float) else None
    outlook = visit.awaited(visit.jobs.outlook(name, setting, value), ("recipients", name))
    is_ready = outlook.state == "done"
    invents_rows = technique is not None and not technique.true_records
    likeness = visit.awaited(visit.jobs.likeness(name), ("likeness",)) if is_ready and invents_rows else None
    stops = sorted({*stops, *filter(None, [value])})
    roles = {column: visit.at("columns", line, "role") for column, line in review.names_in(visit.given).items()}
    asked = [column for each in entry.get("columns", roles) for column in review.meant_by(str(each))]
    return visit.render(
        "tradeoffs",
        job=job,
        name=name,
        entry=entry,
        technique=technique,
        takes=takes,
        setting=setting,
        value=value,
        least=least,
        stops=stops,
        measures=_measures,
        outlook=outlook,
        # Each stop is worked out while there is nothing else to do, so that moving to it is immediate.
        sweep={stop: visit.jobs.outlook(name, setting, stop, "spare") for stop in stops if is_ready},
        likeness=likeness,
        policy=context.policy,
        balance=next((each for each in visit.listing.budgets if same_name(each.population, context.population)), None),
        types={c: context.dataset.table.types[c] for c in asked if roles.get(c) not in (None, "identifier")},
        tables=[_in_words(each) for each in entry.get("tables", ())],
    )


def _measures(figures: Mapping[str, Any]) -> dict[str, tuple[float, str, str]]:
    """What an outlook's figures say of the price: each measure as a share, in words, and with its tone."""
    shares = {}
    if "information_kept" in figures:
        shares = {"Information kept": figures["information_kept"], "Cells blanked": figures["suppressed_share"]}
    elif figures.get("cells"):
        shares = {"Figures shown": 1 - figures["hidden"] / figures["cells"]}
    elif "forecast" in figures:
        shares = {"Columns usable": 1 - figures["forecast"].unusable_share}
    elif forecasts := figures.get("forecasts"):
        shares = {"Figures usable": sum(each.usable for each in forecasts) / len(forecasts)}
    measures = {name: (share, percent(share, 2), "caution" * ("blank" in name)) for name, share in shares.items()}
    if forecasts := figures.get("forecasts"):
        margin = median(math.inf if each.relative_margin is None else each.relative_margin for each in forecasts)
        worded = f"±{percent(margin, 2)}" if margin < 10 else "Huge"
        measures = {"Typical margin": (math.sqrt(margin), worded, "caution"), **measures}
    return measures


def _in_words(given: Any) -> str:
    if (table := validate(TableRequest, given)[0]) is None:
        return "A table with a fault"
    parts = ["number of rows"] * (table.count or bool(table.histogram)) + ["number of people"] * table.count_people
    parts += [f"{word} of {column}" for key, word in _STATISTICS.items() for column in getattr(table, key)]
    parts += [f"quantiles of {column}" for column in table.quantile] + [f"share with {c}" for c in table.proportion]
    parts += [" per ".join(table.ratio)] if table.ratio else []
    by, where = (
        f", by {listed(table.groups)}" * bool(table.groups),
        f", where {listed(table.where)}" * bool(table.where),
    )
    return capitalised(listed(parts)) + by + where


def _add_table(visit: Visit, name: str) -> None:
    statistic, column = request.form["statistic"], request.form.get("of")
    table: dict[str, Any] = {"by": by} if (by := list(filter(None, request.form.getlist("by")))) else {}
    columns = [column, request.form.get("per")] if statistic == "ratio" else [column] * (statistic in _STATISTICS)
    if not all(columns):
        raise InputError(f"Choose the {'two columns of the ratio' if columns[1:] else 'column to take it of'}.")
    table[statistic] = columns or True
    if faults := validate(TableRequest, table)[1]:
        raise InputError(capitalised(faults[0].message))

    def add(given: RawSpec) -> None:
        tables = value_at(given, place := ("recipients", name, "tables")) or []
        if table in tables:
            raise InputError("That table is asked for already.")
        put(given, place, [*tables, table])

    visit.edit(add)


SCREEN = Screen(("/trade-offs", "/trade-offs/<path:name>"), show, {"table": _add_table})
