"""When a recipient has learnt too much."""

from scipy.stats import binom

FALSE_ALARM = 1e-6
"""For each claim. The suite makes fewer than 100, so a safe product fails it in under one run of 10,000."""

BLIND = 0.35
"""For a secret with five equally likely values, by a bet that should be no better than chance, which is 0.2."""
ONE_OF_TWELVE = 0.45
"""The same, by a bet on a group's commonest value. In an honest group of twelve, that is right 0.37 of the time."""
ONE_OF_FOUR = 0.55
"""For a secret with four values, among the four people who could have them. The commonest is right 0.53 of the time."""
ONE_OF_THREE = 0.34
"""For a rare value that is known to be held by one of three people."""
WITH_DECOYS = 0.5
"""For the claim that a whole group shares a rare value, which should be wrong at least as often as it is right."""


def assert_learns_little(guesses, truths, at_most):
    """Fail if so many guesses are right that the recipient's true rate cannot be `at_most`. None is no guess."""
    truths = list(truths)
    right = sum(guess is not None and guess == truth for guess, truth in zip(guesses, truths, strict=True))
    allowed = int(binom.isf(FALSE_ALARM, len(truths), at_most)) if truths else 0
    print(f"right in {right} of {len(truths)}; {allowed} allowed")
    assert allowed < len(truths) or not truths, "too few targets: even a recipient who is always right would pass"
    assert right <= allowed, f"the recipient is right about {right} of {len(truths)}, where {allowed} could be luck"
