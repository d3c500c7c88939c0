"""k-anonymous records: every released column is a key, unless it is sensitive or the recipient cannot know it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field

from discreet.anonymity.anonymise import anonymise
from discreet.anonymity.options import AnonymityOptions, ColumnRoles, PrivacyModel, RecodingKind
from discreet.anonymity.result import KAnonymity
from discreet.dataset.dataset import Dataset
from discreet.history.earlier import Audience
from discreet.history.holding_back import HeldBack, Protection, files_to_protect_against
from discreet.model.errors import GuaranteeError, InputError, Option, Remedy
from discreet.model.identity import Stated
from discreet.model.progress import announce
from discreet.model.recodings import content_of
from discreet.model.wording import counted, listed, percent
from discreet.report.blocks import Fact, Section
from discreet.spec.faults import Place
from discreet.spec.release import Words
from discreet.tables.suppression import check_unsuppressed
from discreet.techniques.core import anonymity_wording as words
from discreet.techniques.core.anonymity_checks import anonymity_checks
from discreet.techniques.core.anonymity_illustration import illustration_of
from discreet.techniques.core.anonymity_roles import column_roles, prepared
from discreet.techniques.core.protocol import Settings, Technique
from discreet.techniques.core.screening import screen
from discreet.techniques.core.treatment import Outlook, Treatment, as_evidence

_SOME_ARE_LEFT_OUT = (
    "So that files or periods cannot be compared, some people or rows may be left out, most often from small groups. "
    "Totals, and changes from an earlier file, are therefore not exact."
)
_USUAL_BLANKS = 0.1
"""The search's aim. Well under the policy's limit, since blanks bias an analysis in a way that bands do not."""
_MUCH_MORE = 1.25
"""Local recoding is taken unasked if it keeps this many times the information, within the policy's limit on blanks."""
_MOST_ROWS_TO_COMPARE = 1_000_000


class AnonymitySettings(Settings):
    k: int | None = Field(None, ge=2)
    importance: Literal["ordered", "equal"] = "ordered"
    recoding: RecodingKind | None = None
    """By default global, which is easier to analyse, unless local keeps much more."""
    target: Words | None = None
    cannot_know: dict[str, Words] | tuple[str, ...] = ()
    """The columns that travel as they are, each with its reason; or a list of them, with the entry's `reason`."""

    def columns_named(self) -> Iterator[tuple[Place, str]]:
        return ((("cannot_know",), name) for name in self.cannot_know)


class KAnonymous(Technique[AnonymitySettings]):
    name = "k-anonymity"
    title = "k-anonymity"
    reason = "An outsider needs true records, and enough is left once each is hidden among others like it."
    protection = "Analysts see k-anonymous records only."
    precedence = 40
    Options = AnonymitySettings
    compared = ("k",)
    thresholds = ("k", "public_k", "diversity", "max_certainty", "max_suppressed", "max_held_back")
    follows_people = True
    version = 9
    alternatives = (
        "Release fewer quasi-identifiers, or band them more widely.",
        'Ask whether realistic records or aggregates would serve, and change "needs".',
        "Keep the data inside, and run the recipient's analysis for them.",
    )

    @property
    def k(self) -> int:
        return self.options.k or self.request.least_k

    @property
    def columns_read(self) -> list[str]:
        return [*self.request.columns, *self._roles.background, *self._roles.unreleased]

    def suits(self) -> bool:
        return self.request.recipient.needs == "true-records"

    def obstacle(self) -> str:
        try:
            result = self._solved
        except InputError as error:
            return error.worded("spec")
        except GuaranteeError:
            return ""  # no reason against the technique: applying it reports the failed recount
        return (
            "" if result.shows_enough(self.context.policy.max_suppressed) else words.suppression(result, self.request)
        )

    def against(self) -> str:
        request, cost = self.request, illustration_of(self.context).cost(self.k)
        if request.is_internal:
            return f"It would blur records for staff who are trusted with the true ones. {cost}"
        if request.recipient.needs != "realistic-records":
            rows = counted(self.context.dataset.table.row_count, "true record")
            return f"It would hand over {rows} where tables suffice. {cost}"
        unprotected = [name for name in request.known_attributes if name not in request.with_role("quasi")]
        reason = f"It would hand over true records where realistic ones suffice. {cost}"
        if self.context.dataset.alone_on(unprotected):
            reason += (
                f" This recipient also knows {listed(unprotected)}: left as it is, that singles out "
                f"{self.context.singled_out(unprotected)}, whatever k is."
            )
        return reason

    def evidence_against(self) -> list[Section]:
        is_near = self.request.recipient.needs == "realistic-records" and not self.request.is_internal
        return illustration_of(self.context).sections(self.k) if is_near else []

    def check(self) -> None:
        super().check()
        request, exact = self.request, self.options.cannot_know
        if exact and request.recipient.relationship == "public":
            raise InputError(
                "somebody among the public could know any column.", Remedy("Remove {}.", Option("cannot_know"))
            )
        if known := [name for name in exact if name in request.knows]:
            raise InputError(
                f'"{known[0]}" is under both knows and cannot_know.', "Remove it from one.", where=known[0]
            )
        if unexplained := [name for name, reason in self._cannot_know.items() if not reason]:
            example = Option("cannot_know", {unexplained[0]: "why not"})
            raise InputError("cannot_know needs a reason for each column.", Remedy("Write {}.", example))
        for key in self._roles.keys:
            check_unsuppressed(self.context.dataset.table, key)

    def identity(self) -> dict[str, Stated]:
        request, dataset = self.request, self.context.dataset
        lines = {name: self.context.spec.columns[name] for name in request.attributes}
        return super().identity() | {
            "k": self.k,
            "importance": self.options.importance,
            "diversity": self.context.policy.diversity,
            "recoding": self.options.recoding,
            "limits": (self.context.policy.max_certainty, self.context.policy.max_suppressed),
            "target": self.options.target,
            "cannot_know": tuple(sorted(self.options.cannot_know)),
            "knows": tuple(sorted([*request.known_attributes, *self._roles.background])),
            "unreleased": tuple(sorted(self._roles.unreleased)),
            "unit": (dataset.unit.person, dataset.unit.household, dataset.unit.weight),
            "treatments": {
                name: (line.role, line.special_category, line.microaggregate, line.household, line.linked_to)
                for name, line in lines.items()
            },
            "recodings": {name: content_of(how) for name, how in dataset.recodings(lines).items() if how},
        }

    def describe(self) -> Outlook:
        result = self._held_back.result
        by_key = {key: result.suppressed[key] for key in result.anonymiser.shown_keys}
        blanks = f"{words.blanks(result.k, by_key)} That is {percent(result.suppressed_share)} of the keys' cells."
        return Outlook(
            gets=words.gets(result),
            cost=f"{blanks} {self._held_back.cost}".strip(),
            columns=result.columns,
            figures={
                "suppressed": result.suppressed,
                "suppressed_share": result.suppressed_share,
                "information_kept": result.information_kept,
                "recoding": result.recoding,
                "generalisation": result.generalisation,
            },
        )

    def apply(self, folder: Path) -> Treatment:
        request, context, held = self.request, self.context, self._held_back
        announce(f"{request.name}: writing and recounting")
        result = held.result.write(folder / request.data_file).with_curve()
        keys, household = list(result.suppressed), context.dataset.unit.household
        unchanged = [name for name in result.columns if name not in result.generalisation]
        types = {
            name: "text" if name in result.generalisation else context.dataset.table.types[name]
            for name in result.columns
        }
        types |= dict.fromkeys(filter(None, [result.anonymiser.roles.averaged_weight]), "decimal")
        return Treatment(
            gets=words.gets(result),
            kept=f"{words.kept(result)} {held.cost or 'Every row is there.'}",
            overview=words.overview(result),
            after=words.exposure(result),
            checks=[
                *anonymity_checks(result, request),
                *held.checks(context.policy.max_held_back),
                *screen(context.dataset, unchanged),
            ],
            conditions=words.conditions(result),
            used={name: words.treatment(result, name) for name in result.columns},
            left_out=words.left_out(result, household),
            method=[
                Fact("k", f"{result.k}, counting people whose keys are identical", "declared"),
                Fact(
                    "Keys, most protected first",
                    ", ".join(keys),
                    "done by the tool" if self._roles.minor else "declared",
                ),
                *(Fact(f"Cannot know {name}", reason, "declared") for name, reason in self._cannot_know.items()),
                Fact("Recoding", words.recodings(result, self._compared), "measured"),
                Fact("Importance", result.importance.capitalize(), "declared"),
                Fact("Order of rows", "Shuffled.", "done by the tool"),
            ],
            residual_risk=words.residual_risk(result),
            terms=["The file is joined to no other data about people, nor compared with any other extract of it."],
            evidence=as_evidence(result.page(), "The k-anonymous file"),
            measured={"k_anonymity": result},
            rows_hash=held.contents.rows_hash,
            contents=held.contents,
            k=result.k,
            files={request.data_file: types},
            note=[*words.note(result), *[_SOME_ARE_LEFT_OUT] * bool(held.earlier or held.share)],
        )

    @cached_property
    def _held_back(self) -> HeldBack:
        audience = Audience(self.request.name, self.request.recipient.relationship)
        earlier = files_to_protect_against(self.history, audience, self.key)
        most_blanks = self.context.policy.max_suppressed
        return Protection(self.dataset, self._solve, self.history, earlier, most_blanks).cheapest(self._solved)

    @cached_property
    def _solved(self) -> KAnonymity:
        """The file that this recipient would get if there were no other, not yet written. Raises if there is none."""
        if self.options.recoding or len(self._compared) == 1:
            return self._compared[0]
        (usual, local), most = self._compared, self.context.policy.max_suppressed
        is_better = not usual.shows_enough(most) or local.information_kept > _MUCH_MORE * usual.information_kept
        return local if is_better and local.shows_enough(most) else usual

    @cached_property
    def _compared(self) -> list[KAnonymity]:
        """Under the recoding that was asked for, or global; and then under the other, where that is quick."""
        asked = self.options.recoding or "global"
        found, table = [self._solve(self.dataset, self.k, asked)], self.dataset.table
        if table.engine.ordered and table.row_count <= _MOST_ROWS_TO_COMPARE:
            with suppress(InputError):
                found.append(self._solve(self.dataset, self.k, "local" if asked == "global" else "global"))
        return found

    def _solve(self, dataset: Dataset, k: int, recoding: RecodingKind | None = None) -> KAnonymity:
        recoding = recoding or self._solved.recoding
        roles, policy = self._roles, self.context.policy
        if not roles.keys:
            raise InputError(
                "No column is a quasi-identifier or known to the recipient, so there is nothing to make alike."
            )
        announce(f"{self.request.name}: finding what k = {k} costs")
        model = PrivacyModel(k, importance=self.options.importance)
        if roles.sensitive:
            model = replace(model, diversity=policy.diversity, max_certainty=policy.max_certainty)
        options = AnonymityOptions(
            model,
            roles,
            self.seed,
            search=recoding == "global" or None,
            band_sensitive=True,
            withhold_proxies=True,
            aim=self._aim if recoding == "global" else policy.max_suppressed,
            recoding=recoding,
            target=self.options.target,
        )
        return anonymise(prepared(dataset, roles, self.k), options)

    @property
    def _aim(self) -> float:
        return min(_USUAL_BLANKS, self.context.policy.max_suppressed)

    @property
    def _cannot_know(self) -> dict[str, str]:
        given = self.options.cannot_know
        return given if isinstance(given, dict) else dict.fromkeys(given, self.request.recipient.reason)

    @cached_property
    def _roles(self) -> ColumnRoles:
        return column_roles(self.request, self.options.cannot_know)
