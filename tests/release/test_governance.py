import hashlib
import os
from types import SimpleNamespace

import polars as pl
import pyrage
import pytest
from specs import COLUMNS, contents, portfolio, recipient, record_in, unpassed, write_spec

import discreet
from discreet.release.package import _encrypt
from discreet.tables.pseudonyms import pseudonymise
from discreet.tables.read import open_table


def control(folder, stage, label):
    return next(fact["basis"] for fact in record_in(folder)["controls"][stage] if fact["label"] == label)


def test_staff_get_only_the_columns_they_need_under_pseudonyms(tmp_path):
    spec = write_spec(tmp_path, recipient("pricing", columns=["PolNum", "Age", "Indtppd"]))
    result = discreet.run(spec, output=tmp_path / "out")
    sent = pl.read_csv(tmp_path / "out/pricing/package/data.csv")
    assert (result.exit_status, result.recipients["pricing"].technique) == (0, "governance")
    assert sent.columns == ["PolNum", "Age", "Indtppd"]
    assert sorted(sent.drop("PolNum").rows()) == sorted(portfolio().select("Age", "Indtppd").rows())
    assert sent["Age"].to_list() != portfolio()["Age"].to_list()
    assert sent["PolNum"].str.contains(r"^P[0-9a-f]{20}$").all()
    assert sent["PolNum"].n_unique() == len(sent)
    assert result.records["pricing"].safeguards.pseudonymised


def test_pseudonyms_differ_for_each_recipient_and_last_for_each(tmp_path):
    spec = write_spec(tmp_path, recipient("pricing"), recipient("claims", "pricing"))
    discreet.run(spec, output=tmp_path / "one")
    discreet.run(spec, data=portfolio().head(3000), output=tmp_path / "two")
    pricing, claims, later = (
        set(pl.read_csv(tmp_path / name / "package/data.csv")["PolNum"])
        for name in ("one/pricing", "one/claims", "two/pricing")
    )
    assert not pricing & claims
    assert later < pricing


def test_a_pseudonym_is_the_keyed_hash_of_the_value_however_it_was_stored():
    frame = pl.DataFrame({"a": [17, None], "b": [17.0, None], "c": ["17", ""]})
    expected = "P" + hashlib.sha256(f"{5:032x}17".encode()).hexdigest()[:20]
    assert pseudonymise(open_table(frame), "abc", 5).collect().rows() == [(expected,) * 3, (None,) * 3]


def test_a_column_without_a_role_is_withheld_and_the_run_says_so(command, tmp_path):
    outcome = command("run", write_spec(tmp_path, recipient("pricing")), "-o", tmp_path / "out")
    assert "SubGroup2" in outcome.out
    assert "SubGroup2" not in pl.read_csv(tmp_path / "out/pricing/package/data.csv").columns
    assert control(tmp_path / "out/pricing", "Collection", "Only the columns needed") == "missing"


def test_governance_for_an_outsider_is_withheld(tmp_path):
    spec = write_spec(tmp_path, recipient("reinsurer", technique="governance", reason="They asked"))
    assert discreet.run(spec, output=tmp_path / "out").exit_status == 1
    folder = tmp_path / "out/reinsurer"
    assert unpassed(folder) == ["The recipient is internal"]
    assert record_in(folder)["recommendation"]["technique"] == "synthetic"
    assert ((folder / "withheld/data.csv").exists(), (folder / "package").exists()) == (True, False)


def test_an_identifier_under_another_role_is_caught(tmp_path):
    data = portfolio().with_columns(Contact=pl.format("holder{}@example.org", "PolNum"))
    spec = write_spec(tmp_path, recipient("pricing"), data=data, columns=COLUMNS + 'Contact = { role = "other" }')
    discreet.run(spec, output=tmp_path / "out")
    assert unpassed(tmp_path / "out/pricing") == ["No direct identifier"]


@pytest.mark.parametrize("way", ["key", "passphrase"])
def test_an_encrypted_package_opens_to_the_same_bytes(tmp_path, monkeypatch, way):
    identity, passphrase = pyrage.x25519.Identity.generate(), "a long enough passphrase"
    monkeypatch.setenv("PACKAGE_PASSPHRASE", passphrase)
    discreet.run(write_spec(tmp_path, recipient("pricing")), output=tmp_path / "plain")
    setting = (
        {"encrypt_to": str(identity.to_public())} if way == "key" else {"passphrase_variable": "PACKAGE_PASSPHRASE"}
    )
    assert discreet.run(write_spec(tmp_path, recipient("pricing", **setting)), output=tmp_path / "out").exit_status == 0
    package = contents(tmp_path / "out/pricing/package")
    assert sorted(package) == ["README.txt", "data.csv.age", "dictionary.csv"]
    sealed = package["data.csv.age"]
    opened = pyrage.decrypt(sealed, [identity]) if way == "key" else pyrage.passphrase.decrypt(sealed, passphrase)
    assert opened == (tmp_path / "plain/pricing/package/data.csv").read_bytes()
    assert control(tmp_path / "out/pricing", "Storage", "Encryption") == "done by the tool"
    assert not any(passphrase.encode() in content for content in contents(tmp_path / "out").values())


@pytest.mark.skipif(os.name != "posix", reason="permission bits are POSIX")
def test_permissions_are_reported_as_they_are_found(tmp_path, monkeypatch):
    spec = write_spec(tmp_path, recipient("pricing"))
    discreet.run(spec, output=tmp_path / "out")
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "out").rglob("*"))
    assert control(tmp_path / "out/pricing", "Storage", "File permissions") == "done by the tool"
    monkeypatch.setattr("pathlib.Path.chmod", lambda path, mode: os.chmod(path, 0o644))  # noqa: PTH101
    discreet.run(spec, output=tmp_path / "shared")
    assert control(tmp_path / "shared/pricing", "Storage", "File permissions") == "missing"


def test_claims_are_rolled_up_first_and_orphans_reported(command, tmp_path):
    first, second = portfolio()["PolNum"].head(2)
    pl.DataFrame({"PolNum": [first, first, second, -1], "Paid": [10, 5, 7, 99]}).write_csv(tmp_path / "claims.csv")
    source = "[data.claims]\npath = 'claims.csv'\non = 'PolNum'\ncount = 'Claims'\ntotals = { Cost = 'Paid' }"
    columns = COLUMNS + 'Claims = { role = "sensitive" }\nCost = { role = "sensitive" }'
    outcome = command(
        "run", write_spec(tmp_path, recipient("pricing"), columns=columns, source=source), "-o", tmp_path / "out"
    )
    sent = pl.read_csv(tmp_path / "out/pricing/package/data.csv").filter(pl.col("Claims") > 0)
    assert sorted(sent.select("Claims", "Cost").rows()) == [(1, 7), (2, 15)]
    assert "1 orphan" in outcome.out


@pytest.mark.parametrize("size", [60_000, 300_000])
def test_a_disk_that_fills_while_encrypting_gets_one_message(tmp_path, size):
    resource = pytest.importorskip("resource")
    (path := tmp_path / "data.csv").write_bytes(bytes(size))
    key, limits = str(pyrage.x25519.Identity.generate().to_public()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(discreet.InputError, match=r"Cannot write .*data\.csv\.age"):
            _encrypt(path, SimpleNamespace(encrypt_to=key))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]


def test_escape_codes_stay_text_in_a_note_and_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    discreet.run(write_spec(tmp_path, recipient("pricing", purpose="Study\x1b[35m")), output="~/out")
    assert r"Study\x1b[35m" in (tmp_path / "out/pricing/package/README.txt").read_text("utf-8")


def test_a_protection_whose_check_was_overridden_is_not_recorded_as_done(tmp_path):
    spec = write_spec(tmp_path, recipient("university", columns=["Gender", "Age"], k=2), data=portfolio(100))
    discreet.run(spec, output=tmp_path / "out")
    discreet.sign(tmp_path / "out/university", approve=True, override="Urgent", acknowledge=True, name="Privacy lead")
    assert control(tmp_path / "out/university", "Analytics", "Protection before access") == "missing"


def test_the_public_is_not_told_to_keep_a_file_to_itself_or_to_delete_it(tmp_path):
    public = recipient("everybody", "vendor", relationship="public", knows=None)
    discreet.run(write_spec(tmp_path, public, recipient("pricing"), data=portfolio(600)), output=tmp_path / "out")
    notes = [next((tmp_path / "out" / name).glob("*/README.txt")).read_text() for name in ("everybody", "pricing")]
    assert [("nobody else." in note, "every copy" in note.lower(), "identify" in note) for note in notes] == [
        (False, False, True),
        (True, True, True),
    ]


def test_an_identifier_with_a_plus_in_its_name_is_not_taken_for_the_person(tmp_path):
    rows = portfolio().with_columns(pl.format("04{}", "PolNum").alias("Phone (+32)"))
    columns = COLUMNS + '"Phone (+32)" = { role = "identifier" }\n'
    spec = write_spec(tmp_path, recipient("pricing", columns=["Phone (+32)", "Age"]), data=rows, columns=columns)
    assert "pseudonyms for Phone (+32)" in discreet.run(spec, preview=True).recipients["pricing"].outlook.gets
