"""A k-anonymous file in the words of the record and the package, and its checks against the policy."""

from collections.abc import Iterator, Sequence

from discreet.anonymity.result import KAnonymity
from discreet.anonymity.view import model_loss_in_words, ties_in_words
from discreet.model.checks import Check, Claim
from discreet.model.recodings import ONE_LABEL, POOLED, Groups
from discreet.model.wording import capitalised, counted, listed, number, percent
from discreet.risk.certainty import ROUNDING
from discreet.risk.diversity import Diversity
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Exposure, Overview

_MOST_NAMED = 6
_IN_A_CROWD = Claim("everybody looks the same as enough other people", "some people look the same as too few others")
_DIVERSE = Claim(
    "finding somebody's group does not tell you their value", "finding somebody's group could tell you their value"
)
_ENOUGH = Claim("few enough values were blanked for the file to be of use", "too many values had to be blanked")


def gets(result: KAnonymity) -> str:
    records = f"{counted(result.rows, 'true record')}, in groups of {result.k_reached} people or more."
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
        sentences.append(f"Given up whole: {which}. Ask for fewer columns to keep more of each.")
    return " ".join([*sentences, *([model_loss_in_words(result.model_loss)] if result.model_loss else [])])


def recodings(result: KAnonymity, compared: Sequence[KAnonymity]) -> str:
    both = (
        f"{each.recoding.capitalize()} keeps {percent(each.information_kept)} of the information, "
        f"and blanks {percent(each.suppressed_share)} of the cells."
        for each in compared
    )
    return f"{result.recoding.capitalize()} was used. {' '.join(both)}"


def blanks(result: KAnonymity) -> str:
    untouched = [key for key, cells in result.suppressed.items() if not cells and key in result.anonymiser.shown_keys]
    blanked = [f"{counted(cells, 'cell')} of {key}" for key, cells in result.suppressed.items() if cells]
    spared = f", and nothing in {listed(untouched, 'or')}" if untouched and blanked else ""
    return f"k = {result.k} blanks {listed(blanked) if blanked else 'nothing'}{spared}."


def suppression(result: KAnonymity, request: Request) -> str:
    return (
        f"k = {result.k} blanks {percent(result.suppressed_share)} of the keys' cells, once they are generalised; "
        f"the policy allows {percent(request.context.policy.max_suppressed)}."
    )


def treatment(result: KAnonymity, name: str) -> str:
    words, recoding = result.generalisation.get(name, "unchanged"), result.recodings.get(name)
    if isinstance(recoding, Groups) and recoding.other == POOLED and all(a == b for a, b in recoding.label_of.items()):
        words = f"with its rarer values pooled as {POOLED}"
    return f"A key, {words}; * where blanked." if name in result.suppressed else f"{capitalised(words)}."


def left_out(result: KAnonymity, household: str | None) -> dict[str, str]:
    reasons = {proxy.column: f"Withheld: it would give back {proxy.key}." for proxy in result.withheld}
    if household and household not in result.columns:
        reasons[household] = "Withheld: who lives with whom would single people out."
    return reasons


def checks(result: KAnonymity, special_keys: Sequence[Diversity], request: Request) -> Iterator[Check]:
    yield _size_check(result, request)
    for each in (*result.diversity, *special_keys):
        yield _diversity_check(each, request)
    is_enough = result.suppressed_share <= request.context.policy.max_suppressed
    yield _ENOUGH.check("Enough is left", "pass" if is_enough else "fail", suppression(result, request))


def _size_check(result: KAnonymity, request: Request) -> Check:
    finding = (
        f"In the file as written, the smallest group holds {counted(result.k_reached, 'person', 'people')}; "
        f"the policy asks for {request.least_k}."
    )
    if result.k_reached >= request.least_k:
        return _IN_A_CROWD.check("Group size", "pass", finding)
    return _IN_A_CROWD.check("Group size", "fail", finding, f"Set k to {request.least_k} or more.")


def _diversity_check(diversity: Diversity, request: Request) -> Check:
    name, policy = f"Diversity of {diversity.column}", request.context.policy
    finding = (
        f"Every group holds at least {counted(diversity.distinct_l, 'different value')}, and a minority value has at "
        f"most {percent(diversity.certainty)} of a group; the policy asks for {policy.diversity} and "
        f"{percent(policy.max_certainty)}."
    )
    if diversity.distinct_l >= policy.diversity and diversity.certainty <= policy.max_certainty + 10 * ROUNDING:
        return _DIVERSE.check(name, "pass", finding)
    return _DIVERSE.check(
        name, "fail", finding, 'Give it role = "sensitive", so that diversity is enforced, or leave it out.'
    )


def conditions(result: KAnonymity) -> list[str]:
    return [f"{_singled_out(result)} The spec declares that this recipient cannot."] * bool(result.kept)


def exposure(result: KAnonymity) -> Exposure:
    after, alone = result.after, f"Nobody is alone on {listed(result.suppressed)}."
    diverse = [f"{each.distinct_l} values of {each.column}" for each in result.diversity]
    certainty = percent(max((each.certainty for each in result.diversity), default=0))
    ties = f" {ties_in_words(result.tied_columns)}" if result.tied_columns else ""
    return Exposure(
        singling_out=f"{alone} {_singled_out(result)}" if result.kept else alone,
        linkability=f"A match on the keys picks one of {result.k_reached} people or more: "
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
    return [
        f"These are true records. At least {result.k} people share each combination of {listed(result.suppressed)}.",
        "A * is a value that was blanked to make that so. It is not a missing value.",
        *["Labels are finer in some rows than in others. One such as A | B stands for either value."]
        * (result.recoding == "local"),
        "Blanks fall on unusual records, so leaving those rows out biases an analysis.",
        *[f"{weight} is the mean weight of those who share a combination, so their total is kept."] * bool(weight),
        "Rows are in no meaningful order, and nothing says which of them belong to one person.",
    ]
