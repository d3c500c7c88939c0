"""policy.toml: the thresholds that the organisation owns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from discreet.model.files import PathLike, user_path
from discreet.model.wording import exact
from discreet.spec.base import Frozen, setting
from discreet.spec.faults import parse_toml, refuse, toml_text, validate
from discreet.spec.limits import EvaluationLimits
from discreet.spec.signers import SigningRules


class Policy(Frozen):
    version: Literal[1] = 1
    k: int = setting(12, "The fewest people who may share a combination of keys, outside the organisation.", ge=2)
    public_k: int = setting(20, "The same, for a file that anybody can get.", ge=2)
    diversity: int = setting(2, "The fewest different values of a sensitive column in each such group.", ge=2)
    max_certainty: float = setting(
        0.7, "The largest share of such a group that may hold a minority value of it.", ge=0.5, lt=1
    )
    max_suppressed: float = setting(
        0.2, "The share of key cells that may be blanked before too little is left.", ge=0, le=1
    )
    max_held_back: float = setting(
        0.5, "The share of people who may be left out of a file, to protect it against earlier ones.", ge=0, le=1
    )
    p_percent: float = setting(
        10, "In exact tables, nobody's amount may be estimated to within this percentage.", gt=0, le=100
    )
    dominance_n: int = setting(
        0, "So many people may not dominate a cell of an exact table; 0 for no rule.", ge=0, le=10
    )
    dominance_k: float = setting(85, "They dominate it if they hold more than this percentage.", gt=0, lt=100)
    max_hidden: float = setting(0.5, "The share of a recipient's exact figures that may be hidden.", ge=0, le=1)
    epsilon: float = setting(1.0, "A new population's total budget, and the most that one release may spend.", gt=0)
    delta: float = setting(
        1e-5, "The same for delta, which private synthesis and a search for groups need.", ge=0, lt=1
    )
    max_unusable: float = setting(0.5, "The share of a statistic's noised figures that may be unusable.", ge=0, le=1)
    holdout: float = setting(0.2, "The share of people set aside to test synthetic data.", gt=0, le=0.5)
    holdout_people: int = setting(2500, "If fewer would be set aside, each person is held out in turn instead.", ge=1)
    keep_days: int = setting(365, "Days until a package expires, where the spec gives no date.", ge=1)
    review_days: int = setting(180, "Days until a release is due for review, likewise.", ge=1)
    evaluation: EvaluationLimits = Field(default_factory=EvaluationLimits)
    signing: SigningRules = Field(default_factory=SigningRules)


class Setting(NamedTuple):
    table: str
    name: str
    value: float
    about: str
    source: str


def load_policy(path: PathLike | None = None) -> Policy:
    """The organisation's policy, or the built-in one."""
    return Policy() if path is None else read_policy(user_path(path))[0]


def read_policy(path: Path) -> tuple[Policy, str]:
    """With the text that it was read from."""
    policy, faults = validate(Policy, parse_toml(text := toml_text(path), path))
    if policy is None:
        refuse(path, faults)
    return policy, text


def settings(policy: Policy) -> Iterator[Setting]:
    """Every threshold in force, and where it comes from."""
    for table, model in (("", policy), ("evaluation", policy.evaluation)):
        for name, field in type(model).model_fields.items():
            if isinstance(field.json_schema_extra, dict):
                value = getattr(model, name)
                source = field.json_schema_extra["source"] if value == field.default else "set by the organisation"
                yield Setting(table, name, value, field.description or "", str(source))


def policy_text(policy: Policy) -> str:
    """A policy.toml that states every threshold, so that it means the same when built-in defaults change."""
    lines, table = [f"version = {policy.version}"], ""
    for each in settings(policy):
        if each.table != table:
            table = each.table
            lines += ["", f"[{table}]"]
        lines += ["", f"# {each.about} ({each.source})", f"{each.name} = {exact(each.value)}"]
    return "\n".join(lines) + "\n"
