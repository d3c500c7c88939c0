import io
import os
import shutil

import pytest
from specs import contents, portfolio, recipient, record_in, unpassed, write_spec

import discreet

APPROVE = ("--approve", "--name", "Privacy lead")
OUTSIDER = recipient("partner", "reinsurer", technique="governance", reason="They asked")


@pytest.fixture
def release(tmp_path):
    """Run a spec of one recipient, and give that recipient's folder."""

    def run(text=None, into="out", **options):
        result = discreet.run(write_spec(tmp_path, text or recipient("pricing")), output=tmp_path / into, **options)
        return next(iter(result.recipients.values())).folder

    return run


def page(folder):
    return (folder / "record.html").read_text("utf-8")


def test_a_record_is_not_approved_until_it_is_signed(command, release):
    folder = release()
    assert "Not approved" in page(folder)
    assert command("verify", folder, "--json").json["signed"] is False
    assert command("sign", folder, *APPROVE, "--dpo-advice", "No objection").status == 0
    assert "Not approved" not in page(folder)
    assert "No objection" in page(folder)
    assert "Not approved" not in (folder.parent / "index.html").read_text("utf-8")
    verified = command("verify", folder)
    assert (verified.status, "approved by Privacy lead" in verified.out) == (0, True)
    assert command("sign", folder, "--refuse", "--name", "Another").status == 2


@pytest.mark.parametrize("signed", [False, True])
def test_one_changed_byte_in_any_file_fails_verification(command, release, signed):
    folder = release()
    if signed:
        command("sign", folder, *APPROVE)
    for name, content in contents(folder).items():
        for at in (0, len(content) // 2, content.find(b'"id"') + 8):
            (folder / name).write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
            assert command("verify", folder).status == 1, name
        (folder / name).unlink()
        assert command("verify", folder).status == 1, name
        (folder / name).write_bytes(content)
    assert command("verify", folder).status == 0
    (folder / "package/extra.csv").write_text("a")
    assert "package/extra.csv was added" in command("verify", folder).out
    assert command("sign", folder, *APPROVE).status == 1


def test_signing_asks_for_what_is_open(command, release, monkeypatch):
    folder = release(recipient("pricing", lawful_basis=None, roles=None))
    assert "--lawful-basis and --roles" in command("sign", folder, *APPROVE).err
    answers = ["c", "Delete after the study", "", "Consent", "Actuaries, Analysts", "Privacy lead", "Go ahead"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers)))
    assert command("sign", folder).status == 0
    record = record_in(folder)
    assert (record["status"], record["declared"]["roles"]) == ("approved with conditions", ["Actuaries", "Analysts"])
    assert (record["approval"]["conditions"], record["approval"]["dpo_advice"]) == (
        ["Delete after the study"],
        "Go ahead",
    )


def test_a_refusal_deletes_the_package(command, release):
    folder = release()
    assert command("sign", folder, "--refuse", "--name", "Privacy lead", "--reason", "Too much").status == 0
    assert not (folder / "package").exists()
    assert command("verify", folder, "--json").json["status"] == "refused"


def test_an_override_needs_a_reason_and_moves_the_same_bytes(command, release):
    folder = release(OUTSIDER)
    withheld = contents(folder / "withheld")
    assert command("sign", folder, *APPROVE).status == 1
    assert command("sign", folder, *APPROVE, "--override", "A court ordered it").status == 0
    assert (contents(folder / "package"), (folder / "withheld").exists()) == (withheld, False)
    assert "A court ordered it" in page(folder)
    assert command("verify", folder).status == 0


def test_nothing_overrides_a_budget_refusal(command, release):
    folder = release(recipient("vendor", epsilon=2))
    assert command("sign", folder, *APPROVE, "--override", "Please").status == 1
    assert sorted(contents(folder)) == ["policy.toml", "record.html", "record.json", "spec.toml"]


def test_a_signed_release_is_never_overwritten(command, release, tmp_path, monkeypatch):
    folder = release()
    command("sign", folder, *APPROVE)
    before = contents(folder.parent)
    assert command("run", tmp_path / "release.toml", "-o", folder.parent).status == 2
    assert contents(folder.parent) == before
    monkeypatch.chdir(tmp_path)
    first = discreet.run("release.toml").index.parent
    assert discreet.run("release.toml").index.parent == first
    command("sign", first / "pricing", *APPROVE)
    assert discreet.run("release.toml").index.parent.name == f"{first.name}-2"


def test_a_failed_run_leaves_no_older_package(release, monkeypatch):
    folder = release()
    release(recipient("pricing", relationship="external", knows=[], technique="governance", reason="Moved out"))
    assert ((folder / "package").exists(), (folder / "withheld").exists()) == (False, True)
    release()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("discreet.release.publish.complete_package", interrupt)
    with pytest.raises(KeyboardInterrupt):
        release()
    assert list(folder.parent.iterdir()) == []


@pytest.mark.parametrize("name", ["index.html", "pricing/package/mine.csv", "pricing/spec.toml"])
def test_a_run_replaces_no_file_that_it_did_not_write(release, tmp_path, name):
    (tmp_path / "out" / name).parent.mkdir(parents=True)
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(discreet.InputError, match="another folder"):
        release()
    assert contents(tmp_path / "out") == {name: b"mine"}


def test_the_same_request_gives_the_same_file_and_a_different_one_fails(command, release):
    first, again = release(), release(into="again")
    assert contents(first / "package") == contents(again / "package")
    other = recipient("pricing", columns=["PolNum", "Age"])
    assert unpassed(release(other, "other")) == ["Earlier releases"]
    command("sign", first, "--refuse", "--never-sent", "--name", "Privacy lead")
    assert "still counts as sent" in command("sign", again, "--refuse", "--name", "Privacy lead").out
    assert unpassed(release(other, "other")) == ["Earlier releases"]
    assert command("register", "unsent", record_in(again)["id"], "--name", "Privacy lead").status == 0
    assert unpassed(release(other, "other")) == []


def test_history_is_weighed_again_at_signing(command, release):
    one, two = release(OUTSIDER), release(OUTSIDER + 'columns = ["Age"]', "two")
    assert command("sign", one, *APPROVE, "--override", "Ordered").status == 0
    assert "no longer passes" in command("sign", two, *APPROVE, "--override", "Ordered").err
    again = release(OUTSIDER + 'columns = ["Age"]', "two")
    assert unpassed(again) == ["The recipient is internal", "Earlier releases"]
    assert command("sign", again, *APPROVE, "--override", "Ordered").status == 0


def test_a_later_extract_for_trusted_staff_needs_no_override(command, release):
    release()
    later = release(into="later", data=portfolio().head(5000))
    assert unpassed(later) == []
    assert command("sign", later, *APPROVE).status == 0


def test_purge_lists_first_and_deletes_only_what_has_expired(command, release, monkeypatch):
    expired = release(recipient("pricing", expires="2020-01-31"))
    current = release(recipient("claims", "pricing", review="2020-01-31"), "current")
    with monkeypatch.context() as before_it_expired:
        before_it_expired.setattr("discreet.release.lifecycle.signing.check_unexpired", lambda record: None)
        discreet.sign(expired, approve=True, name="Privacy lead")
    assert [each["due"] for each in command("register", "--json").json["releases"]] == ["deletion", "review"]
    assert "data.csv" in command("purge").err
    assert (expired / "package/data.csv").exists()
    assert command("purge", "--yes").status == 0
    assert ((expired / "package").exists(), (current / "package").exists()) == (False, True)
    verified = command("verify", expired, "--json")
    assert (verified.status, verified.json["purged"], verified.json["signed"]) == (0, True, True)
    assert command("purge", "--json").json["packages"] == []


def test_purge_leaves_files_that_changed_or_are_not_ours(command, release):
    folder = release(recipient("pricing", expires="2020-01-31"))
    (folder / "package/data.csv").write_text("edited")
    (folder / "package/notes.txt").write_text("mine")
    assert command("purge", "--yes").status == 1
    assert contents(folder / "package") == {"data.csv": b"edited", "notes.txt": b"mine"}


def test_a_moved_release_verifies_and_is_purged_where_it_now_stands(command, release, tmp_path):
    moved = shutil.move(release(recipient("pricing", expires="2020-01-31")), tmp_path / "archive")
    assert command("verify", moved).status == 0
    assert command("purge", "--yes").status == 1
    assert command("purge", "--yes", "--moved", moved).status == 0
    assert not (tmp_path / "archive/package").exists()


def test_a_spec_may_name_its_own_register(command, tmp_path, home):
    discreet.run(write_spec(tmp_path, recipient("pricing"), top="register = 'ledger'"), output=tmp_path / "out")
    assert list(home.iterdir()) == []
    assert command("verify", tmp_path / "out/pricing").status == 0
    assert len(command("register", "--home", tmp_path / "ledger", "--json").json["releases"]) == 1


def test_purge_does_not_record_deleting_files_that_were_moved(command, release):
    folder = release(recipient("pricing", expires="2020-01-31"))
    (folder / "package/data.csv").rename(folder / "to-send.csv")
    purged = command("purge", "--yes", "--json")
    assert (purged.status, purged.json["packages"][0]["missing"]) == (1, ["package/data.csv"])
    (listed,) = command("register", "--json").json["releases"]
    assert (listed["state"], listed["due"]) == ("partly purged", "deletion")
    assert command("verify", folder, "--json").json["problems"] == ["package/data.csv is missing"]
    assert command("purge", "--yes", "--gone", listed["id"]).status == 2
    assert command("purge", "--yes", "--gone", listed["id"], "--name", "Privacy lead").status == 0
    assert "Privacy lead stated" in discreet.verify(folder).summary


def test_an_expired_release_says_so_and_can_only_be_refused(command, tmp_path):
    ran = command("run", write_spec(tmp_path, recipient("pricing", expires="2020-01-31")), "-o", tmp_path / "out")
    assert "2020-01-31, has passed" in ran.err
    approved = command("sign", tmp_path / "out/pricing", *APPROVE, "--override", "Late", "--acknowledge")
    assert (approved.status, "expired on 2020-01-31" in approved.err) == (2, True)
    assert command("sign", tmp_path / "out/pricing", "--refuse", "--name", "Privacy lead").status == 0


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_no_link_verifies_and_none_is_purged_through(release, tmp_path):
    folder = release(recipient("pricing", expires="2020-01-31"))
    copy = shutil.copytree(folder / "package", tmp_path / "copy")
    for name, target in (("raw", copy), (".DS_Store", copy / "data.csv"), ("nowhere", tmp_path / "none")):
        (folder / "package" / name).symlink_to(target)
        assert discreet.verify(folder).problems == (f"package/{name} is a link to something else",)
        (folder / "package" / name).unlink()
    (folder / "package/data.csv").unlink()
    (folder / "package/data.csv").symlink_to(copy / "data.csv")
    assert not discreet.verify(folder).intact
    shutil.rmtree(folder / "package")
    (folder / "package").symlink_to(copy)
    assert not discreet.verify(folder).intact
    assert (discreet.purge(yes=True).exit_status, len(contents(copy))) == (1, 3)


def test_litter_is_named_and_blocks_nothing(command, release):
    folder = release()
    for name in (".DS_Store", "package/.DS_Store"):
        (folder / name).write_text("icons")
    assert release() == folder
    for name in ("Thumbs.db", "._data.csv"):
        (folder / "package" / name).write_text("icons")
    assert command("sign", folder, *APPROVE).status == 0
    verified = command("verify", folder)
    assert (verified.status, "package/Thumbs.db" in verified.out) == (0, True)
    (folder / "package/Thumbs.db").unlink()
    assert discreet.verify(folder).intact
    (folder / "package/.hidden.csv").write_text("rows")
    assert discreet.verify(folder).problems == ("package/.hidden.csv was added",)


def test_signing_asks_whether_a_refused_package_was_sent(command, release, monkeypatch):
    folder = release()
    assert command("sign", folder, *APPROVE, "--never-sent").status == 2
    monkeypatch.setattr("sys.stdin", io.StringIO("r\nToo much\nPrivacy lead\n\ny"))
    assert command("sign", folder, "--json").json["counts_as_sent"] is False
    assert "The package was never sent." in page(folder)
    assert "Privacy lead stated" in discreet.verify(folder).summary


def test_approved_and_unsent_exclude_each_other(command, release):
    approved, unsent = release(), release(into="again")
    command("sign", approved, *APPROVE)
    statuses = [
        command("register", "unsent", each, "--name", "Privacy lead").status
        for each in (record_in(approved)["id"], record_in(unsent)["id"], "unknown")
    ]
    assert statuses == [2, 0, 2]
    assert command("sign", unsent, *APPROVE).status == 2
    assert [each.counts_as_sent for each in discreet.show_register().releases] == [True, False]


def test_a_draft_whose_package_was_taken_away_still_counts_when_it_is_replaced(release, tmp_path):
    shutil.move(release() / "package", tmp_path / "outbox")
    release()
    release()
    assert [each.counts_as_sent for each in discreet.show_register().releases] == [True, False, True]
