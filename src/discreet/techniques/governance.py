"""Governance alone: true values, only the columns needed, pseudonyms, named roles and an expiry date."""

from functools import cached_property
from pathlib import Path

from discreet.dataset.dataset import Dataset
from discreet.dataset.unit import grouped_by
from discreet.model.checks import Check, Claim
from discreet.model.identity import identity
from discreet.model.progress import announce
from discreet.model.wording import counted, listed
from discreet.report.blocks import Fact
from discreet.tables.pseudonyms import pseudonymise
from discreet.tables.shuffle import shuffle
from discreet.tables.table import Table
from discreet.tables.write import write_table
from discreet.techniques.core.protocol import Settings, Technique
from discreet.techniques.core.request import Request
from discreet.techniques.core.screening import screen
from discreet.techniques.core.treatment import Exposure, Outlook, Overview, Treatment

_PSEUDONYMS = "SHA-256 under a key for this recipient alone, which stays in the register and serves later years too."
_INTERNAL = Claim("the records stay inside the organisation", "true records would leave the organisation")


class Governance(Technique[Settings]):
    name = "governance"
    title = "Governance only"
    reason = "The recipient is internal, so the organisation's own controls reach it: nothing need be blurred."
    protection = ""
    precedence = 10
    takes_linked = True

    def suits(self) -> bool:
        return self.request.is_internal

    def against(self) -> str:
        if self.request.is_internal:
            return f"It would hand over {counted(self.context.dataset.rows, 'true record')} where tables suffice."
        reason = "The organisation's controls do not reach an outsider."
        if columns := self.request.known_attributes or self.request.with_role("quasi"):
            alone = self.context.singled_out(columns)
            reason += f" With identifiers removed, {listed(columns)} would still single out {alone}."
        return reason

    def describe(self) -> Outlook:
        dataset, identifiers = self._released, self._identifiers
        held = {name for table in self._tables.values() for name in table.columns}
        columns = [name for name in self.context.dataset.table.columns if name in held]
        parts = [counted(len(columns), "column")]
        if dataset.linked:
            parts.insert(0, counted(len(dataset.linked.tables), "linked table"))
        joined = person if (person := dataset.unit.person) and grouped_by(person, columns=()) else None
        named = ["each person" if name == joined else name for name in identifiers]
        pseudonymous = f", with pseudonyms for {listed(named)}" if identifiers else ""
        return Outlook(
            gets=f"{counted(dataset.rows, 'true record')} in {listed(parts)}{pseudonymous}.",
            cost="No value is changed or blanked.",
            columns=columns,
        )

    def apply(self, folder: Path) -> Treatment:
        request, outlook = self.request, self.describe()
        announce(f"{request.name}: replacing identifiers")
        table, columns, identifiers = self.context.dataset.table, outlook.columns, self._identifiers
        key = self.context.register.secrets.pseudonym_key(self.context.population, request.name)
        linked, files = self._released.linked, {}
        for place, (name, real) in enumerate(self._tables.items()):
            hidden = [column for column in identifiers if column in real.types]
            rows = pseudonymise(shuffle(real, self.seed + place, real.row_count), hidden, key)
            rows = linked.as_in_file(name, rows) if linked else rows
            write_table(rows, folder / (file := f"{name}.{request.recipient.format}"))
            files[file] = rows.types
        return Treatment(
            gets=outlook.gets,
            kept="Every value that the purpose needs, unchanged.",
            overview=_overview(request),
            after=_exposure(request),
            checks=[_trust(request), *screen(self.context.dataset, request.attributes)],
            used={name: "A keyed pseudonym." if name in identifiers else "Unchanged." for name in columns},
            pseudonymised=bool(identifiers),
            method=[
                Fact("Columns", f"{len(columns)} of {len(table.columns)}", "done by the tool"),
                Fact(
                    "Pseudonyms", _PSEUDONYMS if identifiers else "None: no identifier is released.", "done by the tool"
                ),
                Fact("Order of rows", "Shuffled.", "done by the tool"),
            ],
            residual_risk=[
                "These are personal data. Only the roles, the setting and the expiry date protect the people in them.",
                "A colleague who knows a few facts about somebody can usually find their row.",
            ],
            terms=["Only the named roles have access, and access is logged.", "The file is joined to no other data."],
            files=files,
            rows_hash=identity("rows", 1, {"request": self.key, "pseudonyms": tuple(identifiers), "key": key}),
            note=[
                "These are true records of real people, and remain personal data.",
                "Rows are in no meaningful order.",
            ]
            + ["Pseudonyms are the same in each of your files, and match nobody else's."] * bool(identifiers),
        )

    @cached_property
    def _released(self) -> Dataset:
        return self.context.dataset.select(self.request.columns)

    @cached_property
    def _tables(self) -> dict[str, Table]:
        """By the name of its file. Linked tables keep their keys, asked for or not."""
        if linked := self._released.linked:
            return {name: table.select(linked.headers[name].values()) for name, table in linked.tables.items()}
        table = self.context.dataset.table
        return {"data": table.select(name for name in table.columns if name in self.request.columns)}

    @property
    def _identifiers(self) -> list[str]:
        linked, asked = self._released.linked, self.request.with_role("identifier")
        named = dict.fromkeys([*asked, *(linked.links.identifiers if linked else ())])
        return [name for name in named if any(name in table.types for table in self._tables.values())]


def _trust(request: Request) -> Check:
    name = "The recipient is internal"
    if request.recipient.relationship == "internal":
        return _INTERNAL.check(name, "pass", "The organisation's own controls reach this recipient, as declared.")
    finding = "Nothing but the recipient's promise would protect them."
    return _INTERNAL.check(name, "fail", finding, "Remove technique from the spec, and take the recommendation.")


def _exposure(request: Request) -> Exposure:
    quasi = request.with_role("quasi")
    alone = f"Unchanged: {listed(quasi)} single out {request.context.singled_out(quasi)}."
    linking = "Pseudonyms match no other recipient's file, but tie one person's rows together. "
    return Exposure(
        singling_out=alone if quasi else "No quasi-identifier is released.",
        linkability=f"{linking * bool(request.with_role('identifier'))}True values can be matched to the source.",
        inference=f"Unchanged for {listed(request.sensitive)}."
        if request.sensitive
        else "No sensitive column is released.",
    )


def _overview(request: Request) -> Overview:
    quasi = request.with_role("quasi")
    return Overview(
        alone=request.context.dataset.alone_on(quasi) if quasi else None,
        alone_because="The values are unchanged." if quasi else "No quasi-identifier leaves, but the rows are true.",
        kept=1,
        kept_of="of the values in the columns that were asked for",
        good_for=("Any analysis of these columns, with the results that the source would give.",),
        not_good_for=("Passing on to anybody outside the named roles.", "Test systems and demonstrations."),
    )
