"""A k-anonymous file in the words of the record and the package."""

from collections.abc import Mapping, Sequence

from discreet.anonymity.result import KAnonymity
from discreet.anonymity.view import model_loss_in_words, sensitive_cost_in_words, ties_in_words
from discreet.model.recodings import ONE_LABEL
from discreet.model.wording import capitalised, counted, listed, number, percent
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Exposure, Overview

_MOST_NAMED = 6


def gets(result: KAnonymity) -> str:
    records = f"{counted(result.rows, 'true record')}, in groups of {result.k_reached:,} people or more."
    return f"{records} {_singled_out(result)}" if result.kept else records


def _singled_out(result: KAnonymity) -> str:
    people = counted(result.people, "person", "people")
    return f"Knowing {listed(result.kept)} as well would single out {result.singled_out:,} of {people}."


def kept(result: KAnonymity) -> str:
    given_up = [key for key in result.suppressed if result.recodings[key] == ONE_LABEL]
    blank = f"{percent(result.suppressed_share)} of their cells are blank"
    sentences = [f"{percent(result.information_kept)} of the information in the keys; {blank}."]
    if given_up:
        which = listed(given_up) if len(given_up) <= _MOST_NAMED else counted(len(given_up), "key")
        sentences.append(
            f"Given up whole: {which}. These people can fill at most {counted(result.people // result.k, 'group')}, "
            "so ask for fewer columns to keep more of each."
        )
    if result.sensitive_cost:
        sentences.append(sensitive_cost_in_words(result.sensitive_cost))
    return " ".join([*sentences, *([model_loss_in_words(result.model_loss)] if result.model_loss else [])])


def recodings(result: KAnonymity, compared: Sequence[KAnonymity]) -> str:
    both = (
        f"{each.recoding.capitalize()} keeps {percent(each.information_kept)} of the information, "
        f"and blanks {percent(each.suppressed_share)} of the cells."
        for each in compared
    )
    return f"{result.recoding.capitalize()} was used. {' '.join(both)}"


def blanks(k: int, by_key: Mapping[str, int]) -> str:
    untouched = [key for key, cells in by_key.items() if not cells]
    blanked = [f"{counted(cells, 'cell')} of {key}" for key, cells in by_key.items() if cells]
    spared = f", and nothing in {listed(untouched, 'or')}" if untouched and blanked else ""
    return f"k = {k} blanks {listed(blanked) if blanked else 'nothing'}{spared}."


def suppression(result: KAnonymity, request: Request) -> str:
    if not result.anonymiser.shown_keys:
        return f"k = {result.k} leaves nothing of {listed(result.suppressed)}."
    cause = f" {sensitive_cost_in_words(result.sensitive_cost)}" if result.sensitive_cost else ""
    return (
        f"k = {result.k} blanks {percent(result.suppressed_share)} of the keys' cells, once they are generalised; "
        f"the policy allows {percent(request.context.policy.max_suppressed)}.{cause}"
    )


def treatment(result: KAnonymity, name: str) -> str:
    words = result.generalisation.get(name, "unchanged")
    return f"A key, {words}; * where blanked." if name in result.suppressed else f"{capitalised(words)}."


def left_out(result: KAnonymity, household: str | None) -> dict[str, str]:
    reasons = {proxy.column: f"Withheld: it would give back {proxy.key}." for proxy in result.withheld}
    if household and household not in result.columns:
        reasons[household] = "Withheld: who lives with whom would single people out."
    return reasons


def conditions(result: KAnonymity) -> list[str]:
    return [f"{_singled_out(result)} The spec declares that this recipient cannot."] * bool(result.kept)


def exposure(result: KAnonymity) -> Exposure:
    after, alone = result.after, f"Nobody is alone on {listed(result.suppressed)}."
    diverse = [f"{each.distinct_l} values of {each.column}" for each in result.diversity]
    certainty = percent(max((each.certainty for each in result.diversity), default=0))
    ties = f" {ties_in_words(result)}".rstrip()
    return Exposure(
        singling_out=f"{alone} {_singled_out(result)}" if result.kept else alone,
        linkability=f"A match on the keys picks one of {result.k_reached:,} people or more: "
        f"{number(after.expected_reidentifications)} re-identifications are expected ({percent(after.global_risk)}).",
        inference=f"Every group holds at least {listed(diverse)}. A minority value has at most {certainty} of a group."
        f"{ties}"
        if diverse
        else "No sensitive column travels beside the keys.",
    )


def overview(result: KAnonymity) -> Overview:
    crowd = f"Everybody looks the same as {counted(result.k_reached - 1, 'other')} or more."
    return Overview(
        alone=result.singled_out if result.kept else 0,
        alone_because=f"By somebody who knows {listed(result.kept)}." if result.kept else crowd,
        kept=result.information_kept,
        kept_of="of the detail in the columns that describe people",
        good_for=("Counts, averages and models by the bands and groups that the file shows.",),
        not_good_for=(
            "Anything finer than those bands and groups.",
            "Unusual people, whose details are the ones that were blurred or blanked.",
        ),
    )


def residual_risk(result: KAnonymity) -> list[str]:
    sensitive = [
        "Finding a person's group narrows down their sensitive values, and comparing groups narrows them further.",
        "Whoever knows a person's sensitive value after all may pick their row out of its group.",
    ]
    return [*sensitive * bool(result.diversity), "These are true records, and may still be personal data in law."]


def note(result: KAnonymity) -> list[str]:
    weight = result.anonymiser.roles.averaged_weight
    totals = ", so their total is kept."
    if result.anonymiser.blurs_weights:
        totals = ", with noise: the total of many combinations is close, and that of one is not."
    return [
        f"These are true records. At least {result.k} people share each combination of {listed(result.suppressed)}.",
        "A * is a value that was blanked to make that so. It is not a missing value.",
        *["Labels are finer in some rows than in others. One such as A | B stands for either value."]
        * (result.recoding == "local"),
        "Blanks fall on unusual records, so leaving those rows out biases an analysis.",
        *[f"{weight} is the mean weight of those who share a combination{totals}"] * bool(weight),
        "Rows are in no meaningful order, and nothing says which of them belong to one person.",
    ]
