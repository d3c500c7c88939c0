"""k-anonymous records: every released quasi-identifier, and all that the recipient knows, is a key."""

from pathlib import Path

from discreet.anonymity.result import KAnonymity
from discreet.model.checks import Check
from discreet.model.progress import announce
from discreet.model.recodings import POOLED, Groups
from discreet.model.wording import capitalised, counted, listed, number, percent
from discreet.release.baseline import Baseline
from discreet.release.record.content import Exposure
from discreet.release.request import Request
from discreet.release.techniques.screening import screen
from discreet.release.techniques.treatment import Treatment, as_evidence
from discreet.release.techniques.trials import suppression_in_words
from discreet.report.blocks import Fact
from discreet.risk.assess import assess_risk
from discreet.risk.diversity import Diversity


def apply(request: Request, baseline: Baseline, draft: Path) -> Treatment:
    holding = request.holding
    trial = baseline.trials.in_full(request)
    announce(f"{request.name}: writing and recounting")
    result = trial.write(draft / request.data_file).with_curve()
    keys = list(result.suppressed)
    household = holding.spec.data.household
    unchanged = [name for name in result.columns if name not in (*result.generalisation, household)]
    checks = [
        _size_check(result, request),
        *(_diversity_check(each, request) for each in (*result.diversity, *_special_keys(result, request))),
        Check(
            "Enough is left",
            "pass" if result.suppressed_share <= holding.policy.max_suppressed else "fail",
            suppression_in_words(result, request),
        ),
        *screen(holding, unchanged),
    ]
    types = {name: "text" if name in result.generalisation else holding.table.types[name] for name in result.columns}
    return Treatment(
        gets=f"{counted(result.rows, 'true record')}, in groups of {result.k_reached} people or more.",
        kept=f"{percent(1 - result.suppressed_share)} of the keys' cells, as generalised, and every row.",
        after=_exposure(result, keys),
        checks=checks,
        conditions=_conditions(result, [name for name in result.columns if name not in (*keys, household)]),
        used={name: "Renumbered." if name == household else _treatment(result, name) for name in result.columns},
        left_out={proxy.column: f"Withheld: it would give back {proxy.key}." for proxy in result.withheld},
        method=[
            Fact("k", f"{result.k}, counting people whose keys are identical", "declared"),
            Fact("Keys, most protected first", ", ".join(keys), "declared"),
            Fact("Importance", result.importance.capitalize(), "declared"),
            Fact("Order of rows", "Shuffled.", "done by the tool"),
        ],
        residual_risk=[
            "k holds for the keys alone. Whoever knows a column that is not a key may pick a row out of its group.",
            "Finding a person's group narrows down their sensitive values, even when it holds several.",
            "These are true records, and may still be personal data in law.",
        ],
        terms=["The file is joined to no other data about people, nor compared with any other extract of it."],
        evidence=as_evidence(result.page(), "The k-anonymous file"),
        measured={"k_anonymity": result},
        files={request.data_file: types},
        note=[
            f"These are true records. At least {result.k} people share each combination of {listed(keys)}.",
            "A * is a value that was blanked to make that so. It is not a missing value.",
            "Blanks fall on unusual records, so leaving those rows out biases an analysis.",
            "Rows are in no meaningful order, and nothing says which of them belong to one person.",
        ],
    )


def _treatment(result: KAnonymity, name: str) -> str:
    words, recoding = result.generalisation.get(name, "unchanged"), result.recodings.get(name)
    if isinstance(recoding, Groups) and recoding.other == POOLED and all(a == b for a, b in recoding.label_of.items()):
        words = f"with its rarer values pooled as {POOLED}"
    return f"A key, {words}; * where blanked." if name in result.suppressed else f"{capitalised(words)}."


def _size_check(result: KAnonymity, request: Request) -> Check:
    finding = (
        f"In the file as written, the smallest group holds {counted(result.k_reached, 'person', 'people')}; "
        f"the policy asks for {request.least_k}."
    )
    if result.k_reached >= request.least_k:
        return Check("Group size", "pass", finding)
    return Check("Group size", "fail", finding, f"Set k to {request.least_k} or more.")


def _special_keys(result: KAnonymity, request: Request) -> list[Diversity]:
    """A special-category key that the recipient does not know could be read off the other keys."""
    found: list[Diversity] = []
    for name in request.sensitive:
        others = [key for key in result.suppressed if key != name]
        if name in result.suppressed and name not in request.knows and others:
            found += assess_risk(
                result.job.published(result.job.suppression), others, sensitive=name, proxies=False
            ).diversity
    return found


def _diversity_check(diversity: Diversity, request: Request) -> Check:
    name, least = f"Diversity of {diversity.column}", request.holding.policy.diversity
    finding = (
        f"Every group holds at least {counted(diversity.distinct_l, 'different value')}; the policy asks for {least}."
    )
    if diversity.distinct_l >= least:
        return Check(name, "pass", finding)
    return Check(name, "fail", finding, 'Give it role = "sensitive", so that diversity is enforced, or leave it out.')


def _conditions(result: KAnonymity, beside_keys: list[str]) -> list[str]:
    if not result.unique_on_all_columns:
        return []
    alone = counted(result.unique_on_all_columns, "person", "people")
    return [
        f"Together with the keys, {listed(beside_keys)} single out {alone}. "
        "k holds only if this recipient cannot learn those columns elsewhere."
    ]


def _exposure(result: KAnonymity, keys: list[str]) -> Exposure:
    after = result.after
    diverse = [f"{each.distinct_l} values of {each.column}" for each in result.diversity]
    return Exposure(
        singling_out=f"Nobody is alone on {listed(keys)}. On all the columns, {result.unique_on_all_columns:,} are.",
        linkability=f"A match on the keys picks one of {result.k_reached} people or more: "
        f"{number(after.expected_reidentifications)} re-identifications are expected ({percent(after.global_risk)}).",
        inference=f"Every group holds at least {listed(diverse)}."
        if diverse
        else "No sensitive column travels beside the keys.",
    )
