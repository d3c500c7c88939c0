"""Approve or refuse a release. It asks for whatever is still open; flags serve scripts.
A refusal deletes the package, which still counts as sent unless you state that it never was. A signature is final.

examples:
  discreet sign release-2027-01-15/reinsurer
  discreet sign release-2027-01-15/vendor --approve --name "Privacy lead" --dpo-advice "No objection"
  discreet sign release-2027-01-15/vendor --key ~/.ssh/id_ed25519
  discreet sign release-2027-01-15/vendor --refuse --never-sent --name "Privacy lead"
"""

import sys
from getpass import getpass
from typing import TYPE_CHECKING, Any

from discreet.cli.asking import agrees, ask
from discreet.cli.parsing import Parser, names
from discreet.model.files import user_path
from discreet.model.wording import printable
from discreet.report.result import Result

if TYPE_CHECKING:
    from discreet.release.record.content import Record


def configure(parser: Parser) -> None:
    parser.add_argument("folder", metavar="DIR/NAME", help="one recipient's folder")
    parser.add_home()
    add = parser.add_argument_group("the decision").add_argument
    add("--approve", action="store_true", help="approve the release")
    add("--refuse", action="store_true", help="refuse it, and delete its package")
    add("--never-sent", action="store_true", help="with --refuse: state that the package never left")
    add("--name", help="who decides")
    add("--key", metavar="FILE", help="sign the record and the package with this private SSH key")
    add("--role", help="their role")
    add("--reason", help="why")
    add("--condition", action="append", metavar="TEXT", help="approve with this condition; may be repeated")
    add("--dpo-advice", metavar="TEXT", help="what the data protection officer advised")
    add("--acknowledge", action="store_true", help="accept the conditions that the record lists")
    add("--override", metavar="REASON", help="approve although a check did not pass")
    add = parser.add_argument_group("what the spec left open").add_argument
    add("--purpose", metavar="TEXT", help="the purpose")
    add("--lawful-basis", metavar="TEXT", help="the lawful basis")
    add("--special-category-condition", metavar="TEXT", help="the condition for special-category data")
    add("--necessity", metavar="TEXT", help="why less data would not do")
    add("--roles", type=names, metavar="A,B", help="the roles allowed access")
    add("--training", metavar="TEXT", help="their training and vetting")
    add("--setting", metavar="TEXT", help="where the data will be held")
    add("--agreement", metavar="TEXT", help="the sharing agreement")
    add("--harms", metavar="TEXT", help="the harms foreseen")


def execute(options: dict[str, Any]) -> Result:
    from discreet.api.sign import sign
    from discreet.release.lifecycle.signing import awaiting_decision, check_unexpired

    record, _ = awaiting_decision(user_path(options["folder"]), options.get("home"))
    undecided = not ({"approve", "refuse"} & options.keys())
    if undecided:
        _ask_decision(record, options)
    if "approve" in options and record.hashes.outputs:
        check_unexpired(record)
        _ask_what_approval_needs(record, options)
    options["name"] = options.get("name") or ask("Your name:")
    if undecided and "dpo_advice" not in options:
        options["dpo_advice"] = ask("The data protection officer's advice, if any:")
    may_have_left = "refuse" in options and "never_sent" not in options and record.files_are_in == "package"
    if may_have_left and (undecided or (sys.stdin and sys.stdin.isatty())):
        options["never_sent"] = agrees("Can you state that the package was never sent, in whole or in part?")
    return sign(**options, passphrase=_ask_passphrase)


def _ask_passphrase() -> str:
    question = "The key's passphrase:"
    return getpass(f"{question} ") if sys.stdin and sys.stdin.isatty() else ask(question)


def _ask_decision(record: "Record", options: dict[str, Any]) -> None:
    print(printable(f"{record.recipient}: {record.gets}"), file=sys.stderr)
    for check in record.unpassed:
        print(printable(f"  {check.status}: {check.name}. {check.finding}"), file=sys.stderr)
    answer = ask("Approve [a], approve with conditions [c] or refuse [r]?").casefold()
    if answer in ("r", "refuse"):
        options.update(refuse=True, reason=options.get("reason") or ask("Why?"))
    elif answer in ("a", "approve", "c"):
        options["approve"] = True
        while answer == "c" and (condition := ask("A condition, or Enter to go on:")):
            options.setdefault("condition", []).append(condition)


def _ask_what_approval_needs(record: "Record", options: dict[str, Any]) -> None:
    from discreet.release.record.content import DECLARATION_LABELS

    if record.unpassed and "override" not in options:
        options["override"] = ask("A check did not pass. Your reason for overriding it:")
    for field in record.open_fields:
        if field not in options:
            answer = ask(f"{DECLARATION_LABELS[field]}:")
            options[field] = names(answer) if field == "roles" else answer
    if record.conditions and "acknowledge" not in options:
        print(*(f"- {printable(condition)}" for condition in record.conditions), sep="\n", file=sys.stderr)
        options["acknowledge"] = agrees("Do you acknowledge these conditions?")
