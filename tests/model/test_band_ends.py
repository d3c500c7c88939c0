"""The ends of bands, read from their labels."""

import math

import pytest

from discreet.model.recodings import Bands, band_ends


@pytest.mark.parametrize("bands", [Bands((-2.5, 0, 1e7)), Bands((0, 1, 2, 10), counts=3)])
def test_the_labels_of_bands_give_their_edges_back(bands):
    assert band_ends(["*", *bands.labels, None]) == pytest.approx(
        [math.nan, *bands.edges, math.inf, math.nan], nan_ok=True
    )


@pytest.mark.parametrize(
    "labels", [["up to 30", "over 20 to 40"], ["25", "over 20"], ["1", "North"], ["2020-03"], ["*"]]
)
def test_labels_that_overlap_or_are_not_numbers_have_no_ends(labels):
    assert band_ends(labels) is None
