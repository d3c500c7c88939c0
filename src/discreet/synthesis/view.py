"""A synthesis in words."""

from collections.abc import Sequence

from discreet.model.recodings import POOLED
from discreet.model.wording import counted, exact, listed, number, percent
from discreet.report.blocks import (
    Block,
    Bullets,
    Chart,
    Fact,
    Facts,
    Figure,
    Figures,
    Grid,
    Mark,
    Page,
    Panel,
    Section,
    Series,
    Text,
)
from discreet.synthesis.costs import Pooling
from discreet.synthesis.summary import SynthesisSummary

_LINES_ON_SCREEN = 6
_COLUMNS_IN_CHART = 20


def synthesis_page(result: SynthesisSummary) -> Page:
    sections = [
        Section("", _summary(result)),
        Section("What was left out", _left_out(result)),
        Section("What holds in the synthetic rows", _structure(result, _LINES_ON_SCREEN)),
        Section("What protection cost the tails", _tails(result), detail=True),
        Section("How the rows were drawn", _method(result), detail=True),
    ]
    return Page("Synthetic data", [section for section in sections if section.blocks])


def _summary(result: SynthesisSummary) -> list[Block]:
    copies = f"in each of {result.copies} copies" if result.copies > 1 else ""
    sample = f"a sample of people from {result.input_rows:,} rows" if result.is_sample else ""
    learnt = sample or counted(result.training_people, "person", "people")
    blocks: list[Block] = [
        Figures(
            [
                Figure("Synthetic rows", number(result.rows), copies),
                Figure(
                    "Columns",
                    number(len(result.columns)),
                    f"{len(result.left_out)} left out" if result.left_out else "",
                ),
                Figure("Real rows learnt from", number(result.training_rows), learnt),
            ]
        )
    ]
    if result.method == "donor":
        blocks.append(Text("Every value is copied from a real row, rare ones too. Do not release this table.", "bad"))
    else:
        blocks.append(Text(_protection(result)))
    if result.where:
        blocks.append(Text(f"Every row meets {' and '.join(result.where)}."))
    if result.invented:
        blocks.append(Text(f"{listed(result.invented)}: invented for testing, and unrelated to any real value."))
    if result.releasable is not None:
        blocks.append(Text(too_many_columns(result.training_people, result.releasable), "caution"))
    if result.outputs:
        written = listed(path.name for path in result.outputs)
        blocks.append(Text(f"Written to {written}. Test it with discreet evaluate before you share it."))
    return blocks


def too_many_columns(people: int, releasable: Sequence[str]) -> str:
    few = f"With {counted(people, 'person', 'people')}"
    if not releasable:
        return f"{few}, no attack can show that synthetic rows are safe."
    return f"{few}, so many columns may show who was in the table. Fewer stand a better chance: {listed(releasable)}."


def _protection(result: SynthesisSummary) -> str:
    text = f"No number or label is copied unless at least {result.min_leaf} people hold it."
    worst = min(result.tails, key=lambda tail: tail.tail_change, default=None)
    if worst and worst.tail_change < 0:
        text += f" That cost the upper tail of {worst.column} most: it is {percent(-worst.tail_change, 2)} shorter."
    if modelled := [f"{each.column} above {exact(each.modelled_from)}" for each in result.tails if each.modelled_from]:
        text += f" Drawn from a fitted Pareto tail: {listed(modelled)}."
    return text


def _left_out(result: SynthesisSummary) -> list[Block]:
    lines = [f"{column}, because {reason}." for column, reason in result.left_out.items()]
    lines += map(_pooled, result.pooled)
    return [Bullets(lines)] if lines else []


def _pooled(pooling: Pooling) -> str:
    rare = f"{counted(pooling.categories, 'rare value')} of {pooling.column}"
    return f"{rare} ({counted(pooling.rows, 'row')})" + (f', written as "{POOLED}".' if pooling.is_pooled else ".")


def _structure(result: SynthesisSummary, most: int) -> list[Block]:
    lines = [f"{rule} (your rule)." for rule in result.rules] + [pattern.text for pattern in result.structure[:most]]
    if len(result.structure) > most:
        lines.append(f"And {len(result.structure) - most} more, which the report and the JSON list.")
    return [Bullets(lines)] if lines else []


def _tails(result: SynthesisSummary) -> list[Block]:
    if not result.tails:
        return []
    worst = sorted(result.tails, key=lambda tail: tail.tail_change)[:_COLUMNS_IN_CHART]
    panel = Panel(
        "bars",
        [tail.column for tail in worst],
        [Series("Kept", [1 + tail.tail_change for tail in worst])],
        value_label="Share of the upper tail that is kept",
        value_scale="percent",
        marks=[Mark("As in the real rows", 1)],
    )
    reading = (
        "Each bar shows how far the highest 1% of a column's values reach above its middle value, against the real "
        "rows. A short bar means that one or two people lay far beyond the rest, which the synthetic rows do not show."
    )
    header = ["Column", "Values smoothed", "Real rows past the limits", "Change in tail", "Change in mean (SD)"]
    rows = [
        [
            t.column,
            percent(t.smoothed_share),
            number(t.rows_beyond_limits),
            f"{t.tail_change:+z.1%}",
            f"{t.mean_change:+z.3f}",
        ]
        for t in result.tails
    ]
    return [Chart("Upper tails", reading, [panel]), Grid(header, rows)]


def _method(result: SynthesisSummary) -> list[Block]:
    facts = [
        Fact("Method", f"Sequential trees, {result.method}"),
        Fact("Fewest people in a leaf", number(result.min_leaf)),
        Fact("Order of the columns", ", ".join(result.visit_order)),
    ]
    if result.smoothing:
        facts.append(Fact("Smoothing", "The weakest associations were left out, to hide who was learnt from."))
    rest = [pattern.text for pattern in result.structure[_LINES_ON_SCREEN:]]
    return [Facts(facts), *([Bullets(rest, "What else holds in the synthetic rows")] if rest else [])]
