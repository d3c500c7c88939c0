"""The files that a signature by key adds to a release, and their check."""

from collections.abc import Iterator
from pathlib import Path

from discreet.model.signatures import SigningKey, is_signed_by
from discreet.release.record import folder as files
from discreet.release.record.content import Record
from discreet.spec.policy import load_policy
from discreet.spec.signers import SigningRules

SUMS = "SHA256SUMS"


def rules_of(folder: Path) -> SigningRules:
    """From the release's own copy of the policy, whose hash the register holds."""
    return load_policy(folder / files.POLICY).signing


def needs_two(rules: SigningRules, record: Record) -> bool:
    return rules.needs_two(overrides=bool(record.unpassed), is_public=record.relationship == "public")


def signature_files(record: Record, text: str, key: SigningKey) -> dict[str, str]:
    """By their paths in the folder. `text` is the record's. Those in the package tell only what its own bytes do."""
    signature = key.sign(text, "discreet-record")
    if record.approval is None:
        return {files.ENDORSED: text, f"{files.ENDORSED}.sig": signature}
    sealed = {f"{files.RECORD}.sig": signature}
    if record.files_are_in == "package":
        sums = "".join(f"{digest}  {name}\n" for name, digest in record.hashes.outputs.items())
        sealed |= {f"package/{SUMS}": sums, f"package/{SUMS}.sig": key.sign(sums, "discreet-package")}
    return sealed


def record_faults(record: Record, folder: Path) -> Iterator[str]:
    """Whoever can add to the register can enter an approval there, but cannot make another person's signature."""
    rules = rules_of(folder)
    is_one_of_two = needs_two(rules, record) and record.status != "refused"
    if is_one_of_two and record.approval and not (record.endorsement and record.endorsement.key != record.approval.key):
        yield "The policy requires two people to approve it."
    for approval, name in ((record.endorsement, files.ENDORSED), (record.approval, files.RECORD)):
        if approval and (objection := rules.objection(approval.name, approval.key, is_one_of_two=is_one_of_two)):
            yield objection
        elif approval and approval.key and not is_signed_by(approval.key, folder / name, "discreet-record"):
            yield f"{name} is not as {approval.name} signed it"


def package_faults(folder: Path, public_key: str) -> list[str]:
    if not (folder / f"{SUMS}.sig").is_file():
        return [f"{SUMS}.sig is missing, so nothing shows who sent these files"]
    if not is_signed_by(public_key, folder / SUMS, "discreet-package"):
        return [f"{SUMS} has changed, or was not signed with this key"]
    lines = (line.partition("  ") for line in (folder / SUMS).read_text("utf-8").splitlines())
    found = [name for name in files.names_beneath(folder) if name not in (SUMS, f"{SUMS}.sig")]
    return files.differences({name: digest for digest, _, name in lines}, folder, found)
