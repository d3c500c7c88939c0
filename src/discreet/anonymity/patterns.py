"""A pattern is the set of keys that a row loses, as bits: key j is bit j."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers

Importance = Literal["ordered", "equal"]

MOST_KEYS = 60


@dataclass(frozen=True)
class PatternRules:
    """Which patterns are allowed, and which are preferred."""

    brings: tuple[int, ...]
    """For each key, the pattern that its loss entails."""
    fixed: int = 0
    """The strata, which no row loses."""
    shared: int = 0
    """The keys that all members of a household lose together."""
    importance: Importance = "ordered"

    @classmethod
    def of(
        cls,
        key_count: int,
        entailed: Iterable[tuple[int, int]] = (),
        *,
        fixed: int = 0,
        shared: int = 0,
        importance: Importance = "ordered",
    ) -> Self:
        """Each pair (a, b) of `entailed` says that whoever loses key a loses key b."""
        brings = [1 << key for key in range(key_count)]
        for lost, follows in entailed:
            brings[lost] |= 1 << follows
        for middle in range(key_count):
            brings = [each | brings[middle] if each >> middle & 1 else each for each in brings]
        # What a stratum gives away cannot be hidden, and what is tied to a household's key goes with the household.
        fixed = pattern_of(key for key, each in enumerate(brings) if each & fixed)
        for _ in brings:
            for each in brings:
                shared |= each if each & shared else 0
        return cls(tuple(brings), fixed, shared & ~fixed, importance)

    @property
    def everything(self) -> int:
        return (1 << len(self.brings)) - 1

    def stays_with(self, key: int) -> int:
        """The keys that a row must keep if it keeps `key`."""
        return pattern_of(other for other, each in enumerate(self.brings) if each >> key & 1)

    def by_size(self, kept: int, worth: Floats, most: int) -> Iterator[tuple[list[int], bool]]:
        """For each number of cells, the `most` patterns of greatest worth that spare `kept`, and if that is all."""
        steps = [each for each in self.brings if not each & kept]
        waiting: dict[int, set[int]] = {0: {0}}
        while waiting:
            found = waiting.pop(min(waiting))
            best = sorted(found, key=lambda pattern: (-worth[keys_of(pattern)].sum(), pattern))[:most]
            yield best, len(best) == len(found)
            for larger in {pattern | step for pattern in best for step in steps} - found:
                waiting.setdefault(larger.bit_count(), set()).add(larger)


def importance_weights(key_count: int, importance: Importance) -> Floats:
    weights = np.arange(key_count, 0, -1.0) if importance == "ordered" else np.ones(key_count)
    return np.asarray(weights / weights.sum())


def pattern_of(keys: Iterable[int]) -> int:
    return sum({1 << key for key in keys})


def keys_of(pattern: int) -> list[int]:
    return [key for key in range(pattern.bit_length()) if pattern >> key & 1]


def entropies(codes: NDArray[np.int32], rows: Integers) -> Floats:
    """Losing a key of high entropy does most to merge classes. Rounded, so that every machine ranks keys alike."""
    shares = [np.bincount(column, rows) / rows.sum() for column in codes.T]
    return np.array([-(share[share > 0] * np.log(share[share > 0])).sum() for share in shares]).round(9)


def key_words(codes: NDArray[np.int32]) -> Integers:
    """A random 64-bit word for each key and code, by key and then by class.

    The sum over the keys that are kept names a group (tabulation hashing). The recount would catch a collision.
    """
    generator = np.random.default_rng(0)
    return np.array([generator.integers(-(2**63), 2**63, column.max() + 1)[column] for column in codes.T])


def signatures(words: Integers, kept: int) -> Integers:
    total = np.zeros(words.shape[1], np.int64)
    for key in keys_of(kept):
        total += words[key]
    return total


def group_numbers(words: Integers, kept: int) -> Integers:
    """Classes that agree on the keys in `kept` get the same number, from 0 with no gaps."""
    return np.unique(signatures(words, kept), return_inverse=True)[1]
