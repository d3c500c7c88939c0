"""`discreet run`."""

from typing import Literal, overload

from discreet.dataset.unit import PrivacyUnit
from discreet.model.files import PathLike, user_path
from discreet.release.destination import choose_folder
from discreet.release.execute import Run, execute
from discreet.release.opening import open_context
from discreet.release.plan import plan
from discreet.release.preview import RunPreview
from discreet.release.preview import preview as make_preview
from discreet.tables.read import Data


@overload
def run(
    spec: PathLike,
    *,
    data: Data | None = None,
    claims: Data | None = None,
    policy: PathLike | None = None,
    person: str | None = None,
    one_row_per_person: bool = False,
    output: PathLike | None = None,
    preview: Literal[False] = False,
) -> Run: ...
@overload
def run(
    spec: PathLike,
    *,
    data: Data | None = None,
    claims: Data | None = None,
    policy: PathLike | None = None,
    person: str | None = None,
    one_row_per_person: bool = False,
    output: PathLike | None = None,
    preview: Literal[True],
) -> RunPreview: ...
def run(
    spec: PathLike,
    *,
    data: Data | None = None,
    claims: Data | None = None,
    policy: PathLike | None = None,
    person: str | None = None,
    one_row_per_person: bool = False,
    output: PathLike | None = None,
    preview: bool = False,
) -> Run | RunPreview:
    """Take each recipient of a spec through the five steps, and write its record and its package.

    Args:
        spec: The path of a release.toml. `draft_spec` writes one.
        data: A path or a table, in place of the one that the spec names.
        claims: The same, for the table under `[data.claims]`.
        policy: The path of a policy.toml, in place of the spec's.
        person: The column that says whose each row is, in place of what the spec says.
        one_row_per_person: Declares that nobody has two rows, likewise.
        output: The folder to write. By default it is `release-DATE`.
        preview: Only show what each recipient would get, and at what cost. Nothing is spent or written.
    """
    unit = PrivacyUnit(person, one_row_per_person=one_row_per_person)
    context = open_context(user_path(spec), data, claims, policy, unit)
    if preview:
        return make_preview(plan(context))
    folder = choose_folder(output, "release", context.population, context.spec.recipients)
    return execute(plan(context), folder)
