"""The record's first page, and the plain sentence of each check."""

import pytest
from specs import fix_seeds, portfolio, recipient, write_spec

import discreet
from discreet.model.checks import Check
from discreet.release.record.first_page import first_page
from discreet.report.blocks import Checks, Shares, SideBySide


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-page")
    requests = [recipient(name) for name in ("pricing", "vendor", "reinsurer", "university")]
    requests.append(recipient("regulator", "vendor", needs="exact-totals"))
    with pytest.MonkeyPatch.context() as patch:
        fix_seeds(patch)
        return discreet.run(write_spec(folder, *requests, top="register = 'register'"), output=folder / "out").records


def picture(record):
    [shares] = (block for block in first_page(record) if isinstance(block, Shares))
    return shares.items


def test_every_check_has_a_plain_sentence_without_a_statistic(records):
    meanings = [check.meaning for record in records.values() for check in record.checks]
    assert all(meaning.endswith(".") and not any(map(str.isdigit, meaning)) for meaning in meanings)
    assert any("mere coincidence" in meaning for meaning in meanings)


def test_the_picture_shows_who_can_be_picked_out_before_and_after(records):
    alone = portfolio().select("Gender", "Age", "Value").is_unique().mean()
    assert [each.share for each in picture(records["pricing"])] == pytest.approx([alone, alone, 1])
    held, released, kept = picture(records["university"])
    assert (held.share, released.figure.value) == (pytest.approx(alone), "Nobody")
    assert kept.share == records["university"].measured["k_anonymity"]["information_kept"]


def test_after_a_failed_check_nothing_is_called_safe_or_good(records):
    failed = Check("Earlier releases", "fail", "It exposes 3 people.")
    record = records["university"].model_copy(update={"checks": (failed,)})
    blocks = first_page(record)
    assert blocks[0] == Checks([failed])
    assert (picture(record)[1].share, picture(record)[1].figure.value) == (None, "Not shown")
    assert not any(isinstance(block, SideBySide) for block in blocks)
