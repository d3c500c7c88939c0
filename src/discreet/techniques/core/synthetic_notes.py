"""What the recipient of synthetic records may rely on. These words go in the package, so they hold no true figure."""

from collections.abc import Iterator, Sequence

from discreet.model.recodings import POOLED
from discreet.model.wording import exact, listed
from discreet.synthesis.associations import AssociationsKept
from discreet.synthesis.summary import SynthesisSummary

_MOST_PAIRS = 40


def association_notes(associations: AssociationsKept) -> Iterator[str]:
    if associations.kept:
        yield f"These columns go together much as in the real table, the strongest first: {_pairs(associations.kept)}."
    if associations.weakened:
        yield f"These go together in the real table, but less or not at all here: {_pairs(associations.weakened)}."
    yield (
        "Any other association was too weak to be sure of, and may be absent. Absence here does not show that there is "
        "none. Effects of three or more columns together are kept less well than those of pairs."
    )


def column_notes(made: SynthesisSummary, weight: str | None) -> Iterator[str]:
    if weight:
        yield (
            f"The rows were drawn in proportion to the weight {weight}, so they represent the weighted population. "
            "Use them with no weight."
        )
    if modelled := [f"{each.column} above {exact(each.modelled_from)}" for each in made.tails if each.modelled_from]:
        yield (
            f"Large amounts come from a fitted generalised Pareto tail: {listed(modelled)}. It aims to keep each "
            "layer's cost to within sampling error, but leaves out any loss far beyond all the others."
        )
    few = f"fewer than {made.min_leaf} people"
    if pooled := [each.column for each in made.pooled if each.is_pooled]:
        yield f'Values of {listed(pooled)} that few people hold are pooled as "{POOLED}".'
    # Said always and of no column: to name one would show that somebody with an odd value is in the table.
    yield f"Any label that {few} hold is pooled or left out, and numbers and dates may stop short of the real extremes."


def _pairs(pairs: Sequence[tuple[str, str]]) -> str:
    """Each column with its partners."""
    partners: dict[str, list[str]] = {}
    for one, other in pairs[:_MOST_PAIRS]:
        one, other = (other, one) if other in partners and one not in partners else (one, other)
        partners.setdefault(one, []).append(other)
    more = ["and weaker pairs, which the sender can list"] if len(pairs) > _MOST_PAIRS else []
    return "; ".join([*(f"{name} with {listed(others)}" for name, others in partners.items()), *more])
