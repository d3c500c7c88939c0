"""`discreet sign`."""

from collections.abc import Sequence

from discreet.model.arguments import Names, as_names
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike, user_path
from discreet.model.signatures import Passphrase, SigningKey
from discreet.register.releases import now
from discreet.release.lifecycle.signing import Signing, sign_release
from discreet.release.record.content import Approval


def sign(
    folder: PathLike,
    *,
    name: str,
    approve: bool = False,
    refuse: bool = False,
    never_sent: bool = False,
    key: PathLike | None = None,
    passphrase: Passphrase = None,
    condition: str | Sequence[str] = (),
    role: str = "",
    reason: str = "",
    dpo_advice: str = "",
    override: str = "",
    acknowledge: bool = False,
    purpose: str | None = None,
    lawful_basis: str | None = None,
    special_category_condition: str | None = None,
    necessity: str | None = None,
    roles: Names = None,
    training: str | None = None,
    setting: str | None = None,
    agreement: str | None = None,
    harms: str | None = None,
    home: PathLike | None = None,
) -> Signing:
    """Approve or refuse a release. A signature is final. The keywords from `purpose` on fill what the spec left open.

    Args:
        folder: One recipient's folder of a run.
        name: Who decides.
        approve: Approve the release.
        refuse: Refuse it, and delete its package.
        never_sent: With `refuse`, state that the package never left. Otherwise it counts against later releases.
        key: The file of a private SSH key, with which to sign the record and the package's hashes.
        passphrase: The key's passphrase, or a function that asks for it.
        condition: Conditions of the approval.
        role: The role of whoever decides.
        reason: Why.
        dpo_advice: What the data protection officer advised.
        override: The reason for approving although a check did not pass.
        acknowledge: Accept the conditions that the record lists.
        purpose: What the data is for. One that the spec states cannot be changed.
        lawful_basis: The lawful basis.
        special_category_condition: The condition under which special-category data is used.
        necessity: Why less data would not do.
        roles: The roles allowed access.
        training: Their training and vetting.
        setting: Where the data will be held.
        agreement: The sharing agreement.
        harms: The harms foreseen.
        home: The register's folder, if it is no longer where the record says.
    """
    if approve == refuse:
        choices = Option("approve", True), Option("refuse", True)
        raise InputError("There must be one decision.", Remedy("Decide with either {} or {}.", *choices))
    if never_sent and approve:
        raise InputError("An approved release counts as sent.", Remedy("Leave out {}.", Option("never_sent", True)))
    if not name.strip():
        raise InputError("A decision needs a name.", Remedy("Say who decides, with {}.", Option("name")))
    signer = None if key is None else SigningKey.read(user_path(key), passphrase)
    conditions = tuple(as_names(condition))
    approval = Approval(
        decision="refused" if refuse else "approved with conditions" if conditions else "approved",
        name=name.strip(),
        role=role,
        at=now(),
        reason=reason,
        conditions=conditions,
        dpo_advice=dpo_advice,
        override=override.strip() if approve else "",
        never_sent=bool(never_sent),
        key=signer.public if signer else "",
    )
    declared = {
        "purpose": purpose,
        "lawful_basis": lawful_basis,
        "special_category_condition": special_category_condition,
        "necessity": necessity,
        "roles": as_names(roles),
        "training": training,
        "setting": setting,
        "agreement": agreement,
        "harms": harms,
    }
    return sign_release(user_path(folder), approval, declared, signer, acknowledge=acknowledge, home=home)
