"""A k-anonymous file, worded for a privacy lead."""

from collections.abc import Iterator, Mapping, Sequence

from discreet.anonymity.findings import AnonymityFindings
from discreet.anonymity.model_loss import ModelLoss
from discreet.anonymity.sensitive_cost import SensitiveCost
from discreet.anonymity.tradeoff import CurvePoint, KeyTable
from discreet.model.wording import counted, listed, number, percent
from discreet.report.blocks import (
    Block,
    Chart,
    Code,
    Figure,
    Figures,
    Grid,
    Mark,
    Page,
    Panel,
    Section,
    Series,
    Text,
    Tone,
)
from discreet.risk.certainty import MAX_CERTAINTY, ROUNDING

_MOST_PANELS = 8


def anonymity_page(result: AnonymityFindings) -> Page:
    tables = [table for table in result.key_tables if table.subgroups][:_MOST_PANELS]
    lost = result.suppressed_cells > 0
    sections = [
        Section("", [_headline(result)]),
        Section("What was done to each column", list(_treatment(result))),
        Section("Risk before and after", list(_risk(result))),
        Section("What k does not cover", list(_beyond_k(result))),
        Section("Where the suppression fell", list(_incidence(result, tables)) if lost else [], detail=True),
        Section("How the key tables moved", [_shift(result, tables)] if lost and tables else [], detail=True),
        Section("What another k would cost", _curve(result.curve, result.k) if result.curve else [], detail=True),
    ]
    title = f"k-anonymity: {result.output.name}" if result.output else "k-anonymity"
    lead = f"Each row matches at least {result.k_reached:,} people, its own among them, on {listed(result.suppressed)}."
    return Page(title, [section for section in sections if section.blocks], lead=lead)


def _headline(result: AnonymityFindings) -> Figures:
    asked = f"{result.k:,} asked for; recounted" + (" in the written file" if result.output else "")
    share = f"{percent(result.suppressed_share)} of the keys' cells, in {counted(result.rows_with_loss, 'row')}"
    figures = [
        Figure("Rows", number(result.rows), counted(result.people, "person", "people")),
        Figure("k reached", number(result.k_reached), asked),
        Figure("Cells suppressed", number(result.suppressed_cells), share),
        Figure("Information kept", percent(result.information_kept), "of the bits in the raw keys"),
        Figure("Global risk", percent(result.after.global_risk), f"{percent(result.before.global_risk)} before"),
    ]
    if result.match == "wildcard":
        figures.insert(2, Figure("k of identical rows", number(result.k_identical), "if a blank matches only a blank"))
    return Figures(figures)


def _treatment(result: AnonymityFindings) -> Iterator[Block]:
    shifts = {table.key: percent(table.shift, 2) for table in result.key_tables}
    rows = [
        [
            name,
            words,
            *(["", "", ""] if cells is None else [number(cells), percent(cells / result.rows), shifts.get(name, "")]),
        ]
        for name, words in result.generalisation.items()
        for cells in [result.suppressed.get(name)]
    ]
    yield Grid(["Column", "Written", "Suppressed", "Share", "Table shift"], rows, text_columns=2)
    # The bound is for everybody, and allows for k alone: where sensitive values cost most, it says nothing of use.
    if result.recoding == "global" and 0 < result.suppressed_cells <= 2 * result.lower_bound and not result.held_back:
        yield Text(_quality(result))
    if result.model_loss:
        yield Text(model_loss_in_words(result.model_loss))
    if cost := result.sensitive_cost:
        yield Text(sensitive_cost_in_words(cost), "plain" if cost.is_avoided else "caution")
    if result.search_limit is not None and result.suppressed_share > result.search_limit:
        missed = f"No generalisation was found that suppresses at most {percent(result.search_limit)} of the cells."
        yield Text(missed if cost else f"{missed} Fewer keys or a smaller k would leave more.", "caution")
    for proxy in result.proxies:
        yield Text(f"{proxy.column} gives away {proxy.key}, so it is suppressed wherever {proxy.key} is.")
    for proxy in result.withheld:
        yield Text(f"{proxy.column} is left out, because it gives away {proxy.key}.", "caution")
    if result.capped:
        yield Text(f"{counted(result.capped, 'value')} would have dominated a mean, and had to be capped.", "caution")
    if result.household_keys:
        yield Text(f"Suppressed for all members of a household together: {listed(result.household_keys)}.")
    if result.spec_lines:
        yield Text("The tool chose these generalisations. To keep them, put them under [columns] in a spec:")
        yield Code("\n".join(result.spec_lines))


def model_loss_in_words(loss: ModelLoss) -> str:
    return (
        f"A model of {loss.target} on the keys explains {percent(loss.after)} of its variance, "
        f"against {percent(loss.before)} on the raw keys."
    )


def sensitive_cost_in_words(cost: SensitiveCost) -> str:
    lost = f"{percent(cost.share)} of {cost.key}, where k alone would blank {percent(cost.share_for_k)}"
    if cost.is_avoided:
        return f"Under global recoding, guarding {cost.column} would blank {lost}. So local recoding was used."
    return (
        f"Guarding {cost.column} blanks {lost}. "
        f"To keep more, leave {cost.column} out, make it or {cost.key} coarser, or use local recoding."
    )


def _quality(result: AnonymityFindings) -> str:
    in_turn = result.importance == "ordered" or bool(result.household_keys)
    if result.optimal:
        return "No choice of cells suppresses less" + (", taking the keys in turn." if in_turn else ".")
    given = "Given the cells chosen in the keys before each, at" if in_turn and result.match == "exact" else "At"
    gap = percent(1 - result.lower_bound / result.suppressed_cells, 2)
    return f"{given} least {counted(result.lower_bound, 'cell')} had to go, so at most {gap} of these might be saved."


def _risk(result: AnonymityFindings) -> Iterator[Block]:
    both = (result.before, result.after)
    rows = [
        ["Classes", *(number(risk.classes) for risk in both)],
        ["People alone in a class", *(number(risk.uniques) for risk in both)],
        [f"Rows below k = {result.k:,}", *(number(risk.rows_below_k) for risk in both)],
        ["Expected re-identifications", *(number(risk.expected_reidentifications) for risk in both)],
        ["Highest risk", *(percent(risk.max_risk) for risk in both)],
    ]
    if result.household_before and result.household_after:
        homes = (result.household_before, result.household_after)
        rows.append(["Household risk", *(percent(risk.global_risk) for risk in homes)])
    yield Grid(["", "Before suppression", "After"], rows)
    names = ("Before suppression", "After")
    series = [Series(name, [size.rows for size in r.class_sizes]) for name, r in zip(names, both, strict=True)]
    sizes = [size.label for size in result.after.class_sizes]
    yield Chart(
        "Class sizes before and after",
        "A class is a group that is alike on every key. Afterwards no row is left in the small classes at the top.",
        [Panel("bars", sizes, series, position_label="People in the class", value_label="Rows", value_scale="log")],
    )


def _beyond_k(result: AnonymityFindings) -> Iterator[Block]:
    if result.match == "wildcard":
        yield Text(
            "A blank was taken to match anything. A recipient who compares rows as they are written finds classes "
            f"as small as {result.k_identical:,}.",
            "caution" if result.k_identical < result.k else "plain",
        )
    if result.kept:
        alone = counted(result.singled_out, "person", "people")
        yield Text(
            f"With the keys, {listed(result.kept)} would single out {alone}. "
            "k holds only if the recipient cannot know what is kept.",
            "caution" if result.singled_out else "plain",
        )
    else:
        yield Text("k covers every written column" + " that is not sensitive" * bool(result.diversity) + ".")
    if result.diversity:
        yield Grid(
            ["Sensitive column", "Fewest values in a class", "Entropy l", "Largest distance t", "Certainty"],
            [
                [d.column, *map(number, (d.distinct_l, d.entropy_l, d.t_closeness)), percent(d.certainty)]
                for d in result.diversity
            ],
        )
        limit = f"The limit is {percent(result.max_certainty)}." if result.max_certainty < 1 else "It was not limited."
        tone: Tone = (
            "caution" if max(each.certainty for each in result.diversity) > MAX_CERTAINTY + ROUNDING else "plain"
        )
        yield Text(f"Certainty is the largest share of a class that holds a minority value. {limit}", tone)
    if ties := ties_in_words(result):
        yield Text(ties)


def ties_in_words(result: AnonymityFindings) -> str:
    sentences = []
    if result.tied_columns:
        sentences.append(
            f"The keys help to predict {listed(result.tied_columns)}. Whoever is likely to have a value shares a class "
            "with others who are too, so that it does not point to them."
        )
    if result.made_coarser:
        sentences.append(f"{listed(result.made_coarser)} had to be banded: a finer value could pick out its row.")
    return " ".join(sentences)


def suppression_chart(suppressed: Mapping[str, int], rows: int) -> Chart:
    shares = Series("Suppressed", [cells / rows for cells in suppressed.values()])
    return Chart(
        "Suppression by column",
        "Each bar is the share of a key's cells that now hold *. The most protected key comes first.",
        [Panel("bars", list(suppressed), [shares], value_label="Cells suppressed", value_scale="percent")],
    )


def _incidence(result: AnonymityFindings, tables: Sequence[KeyTable]) -> Iterator[Block]:
    yield suppression_chart(result.suppressed, result.rows)
    if tables:
        yield Chart(
            "Suppression by subgroup",
            "Each bar is the share of a subgroup's rows that lost any cell. Small subgroups usually lose most, so "
            "analyses of them suffer most. Only the largest subgroups of each key are shown.",
            [_by_subgroup(t, [Series("Lost a cell", [s.rows_with_loss for s in t.subgroups])]) for t in tables],
        )


def _shift(result: AnonymityFindings, tables: Sequence[KeyTable]) -> Chart:
    def series(table: KeyTable) -> list[Series]:
        shares = zip(*((each.share_before, each.share_after) for each in table.subgroups), strict=True)
        return list(map(Series, ("Before", "After"), shares))

    return Chart(
        "Key tables before and after",
        f"The {'weighted ' if result.weight else ''}share of each value, before and among the rows that still show the "
        "key. Where the two bars differ, an analyst who drops the suppressed cells gets a biased answer. "
        "A key's table shift, given above, is the share of rows that would have to change value to close the gaps.",
        [_by_subgroup(table, series(table)) for table in tables],
    )


def _by_subgroup(table: KeyTable, series: Sequence[Series]) -> Panel:
    labels = ["(missing)" if each.label is None else each.label for each in table.subgroups]
    return Panel("bars", labels, series, title=table.key, value_scale="percent")


def curve_chart(points: Sequence[CurvePoint], k: int) -> Chart:
    def panel(title: str, values: list[float]) -> Panel:
        chosen = [Mark(f"k = {k:,}", k, "position")]
        ks = [float(point.k) for point in points]
        series = [Series(title, values)]
        return Panel(
            "lines",
            ks,
            series,
            title=title,
            position_label="k",
            position_scale="log",
            value_scale="percent",
            marks=chosen,
        )

    return Chart(
        "The trade-off over k",
        "With the same generalisation, a larger k suppresses more cells and leaves less risk.",
        [
            panel("Cells suppressed", [p.suppressed_share for p in points]),
            panel("Global risk", [p.global_risk for p in points]),
        ],
    )


def _curve(points: Sequence[CurvePoint], k: int) -> list[Block]:
    rows = [[number(point.k), percent(point.suppressed_share), percent(point.global_risk)] for point in points]
    return [curve_chart(points, k), Grid(["k", "Cells suppressed", "Global risk"], rows)]
