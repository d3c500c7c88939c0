"""Show each population's privacy budget, what was spent when and for whom, every release, and those
due for review or deletion. grant adds to a budget; unsent records that a release never left;
find lists the releases that hold a person, and erase leaves them out of later ones;
new starts an empty register, for a team or after a loss; verify checks its chain of hashes;
copy moves it, such as to PostgreSQL; backup writes it to a folder.

examples:
  discreet register
  discreet register --report register.html
  discreet register grant --population motor-policyholders --epsilon 1 \\
      --name "Privacy lead" --reason "The 2028 benchmark"
  discreet register unsent 3f9a1c07be52 --name "Privacy lead"
  discreet register find --population motor-policyholders --person 200114978
  discreet register copy --to postgresql://db.example/privacy
"""

from typing import Any

import discreet
from discreet.cli.parsing import Parser
from discreet.model.errors import InputError
from discreet.model.wording import listed
from discreet.report.result import Result

# Each action's function, what it needs, and what else it takes.
_ACTIONS = {
    None: ("show_register", (), ()),
    "grant": ("grant_budget", ("population", "name", "reason"), ("epsilon", "delta")),
    "unsent": ("declare_unsent", ("release", "name"), ()),
    "new": ("start_register", (), ()),
    "find": ("find_person", ("population", "person"), ()),
    "erase": ("erase_person", ("population", "person", "name"), ("objection",)),
    "verify": ("verify_register", (), ("link",)),
    "copy": ("copy_register", ("to",), ()),
    "backup": ("back_up_register", ("to",), ()),
}


def configure(parser: Parser) -> None:
    parser.add_argument("action", nargs="?", choices=list(filter(None, _ACTIONS)), default=None, help="what to do")
    parser.add_argument("release", nargs="?", metavar="ID", help="for unsent: the release, as the register lists it")
    parser.add_argument("--name", help="who allows the grant, records the erasure, or states that it never left")
    parser.add_argument("--population", metavar="NAME", help="for grant, find and erase: which people")
    parser.add_argument("--to", metavar="PLACE", help="for copy and backup: a new folder or a postgresql:// address")
    parser.add_argument("--link", metavar="HASH", help="for verify: the last link that an earlier check gave")
    parser.add_report()
    parser.add_home()
    add = parser.add_argument_group("find and erase").add_argument
    add("--person", action="append", metavar="ID", help="the person's key; repeat it where several columns make one")
    add("--objection", action="store_true", help="for erase: record an objection, which deletes nothing")
    add = parser.add_argument_group("grant").add_argument
    add("--epsilon", type=float, metavar="E", help="the epsilon to add")
    add("--delta", type=float, metavar="D", help="the delta to add")
    add("--reason", help="why")


def execute(options: dict[str, Any]) -> Result:
    action = options.pop("action")
    function, needed, optional = _ACTIONS[action]
    command = f"The action {action}" if action else "Listing the register"
    if missing := [_flag(key) for key in needed if key not in options]:
        raise InputError(f"{command} needs {listed(missing)}.")
    if unused := [_flag(key) for key in options if key not in (*needed, *optional, "home")]:
        raise InputError(f"{command} does not take {listed(unused, 'or')}.", "See discreet register --help.")
    result: Result = getattr(discreet, function)(**options)
    return result


def _flag(key: str) -> str:
    return "a release's ID" if key == "release" else f"--{key}"
