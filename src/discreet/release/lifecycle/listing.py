"""What the register holds: budgets, what was spent on whom, and the releases that are due for attention."""

import datetime
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from discreet.model.errors import DiscreetError
from discreet.model.files import PathLike, check_destination, write_text
from discreet.model.names import comparable_name
from discreet.register import budget
from discreet.register.register import Register
from discreet.register.releases import NO_FILE, Event, Release
from discreet.release.lifecycle.purging import is_due_for_deletion
from discreet.release.record.folder import data_files, load_record
from discreet.report.blocks import Figure, Figures, Grid, Page, Section, Text
from discreet.report.result import Result

_ACTIONS = {"deletion": "Delete: discreet purge", "review": "Review"}


@dataclass(frozen=True)
class ListedRelease:
    id: str
    population: str
    recipient: str
    technique: str
    written: datetime.date
    state: str
    review: datetime.date | None
    expires: datetime.date | None
    due: str
    folder: Path
    """For a single step, the file that it wrote."""
    counts_as_sent: bool
    never_sent: str
    """Who stated so, if anybody."""
    relationship: str
    purpose: str
    lawful_basis: str
    decision: str
    """Who approved or refused it, and when."""
    withdrawal: str
    """When, by whom and why, if it was withdrawn."""


@dataclass(frozen=True, repr=False)
class RegisterListing(Result):
    home: Path | str
    budgets: tuple[budget.Balance, ...]
    charges: tuple[budget.Charge, ...]
    grants: tuple[budget.Grant, ...]
    releases: tuple[ListedRelease, ...]
    exists: bool
    moved_to: str | None
    erasures: dict[str, int]
    """How many people of each population are left out of later releases."""

    def report(self) -> Page:
        """For a privacy officer: what is due, the budget left, and what went to whom on what basis."""
        sent = [each for each in reversed(self.releases) if each.counts_as_sent]
        due = [r for r in self.releases if r.due]
        unsigned = [r for r in sent if r.expires and not (r.decision or r.withdrawal or r.due == "deletion")]
        tasks = [(_ACTIONS[r.due], _due_since(r), r.recipient, str(r.folder)) for r in due]
        tasks += [("Decide: discreet sign", str(r.written), r.recipient, str(r.folder)) for r in reversed(unsigned)]
        figures = [
            Figure("Releases", f"{len(sent):,}", "that count as sent"),
            Figure("Undecided", f"{len(unsigned):,}", "not to be sent yet"),
            Figure("Due", f"{len(due):,}", "for review or deletion"),
            Figure("Withdrawn", f"{sum(bool(r.withdrawal) for r in sent):,}", "they still count as sent"),
        ]
        left = [(b.population, *map(budget.shown, (b.total, b.spent, b.left, b.delta_left))) for b in self.budgets]
        erased = [(name, f"{count:,}") for name, count in self.erasures.items()]
        grids = {
            "To do": [Grid(("What", "Since", "Recipient", "Folder"), tasks, text_columns=4)],
            "What went to whom": _by_population(sent),
            "Budget left": [Grid(("Population", "Total epsilon", "Spent", "Left", "Delta left"), left)],
            "Erasures and objections": [Grid(("Population", "People left out"), erased)],
        }
        return Page(
            "What was shared, and on what basis",
            [
                Section("", [Figures(figures)]),
                *(Section(title, [g for g in some if g.rows] or [Text("None.")]) for title, some in grids.items()),
                *(each for each in self.page().sections if each.title in ("", "Spending", "Grants")),
            ],
            kicker=f"Register · {datetime.date.today()}",
            footer=f"Internal. From the register in {self.home}. It names nobody who is in the data.",
        )

    def save_report(self, path: PathLike) -> None:
        """Write `report` as one HTML file that needs no network."""
        from discreet.report.html import render_page

        write_text(check_destination(path), render_page(self.report()))

    def page(self) -> Page:
        budgets = [
            (b.population, *map(budget.shown, (b.total, b.spent, b.left, b.delta_spent, b.delta_left)))
            for b in self.budgets
        ]
        charges = [
            (day(c.when), c.population, c.recipient, c.what + " (stored answer)" * c.repeat, budget.shown(c.epsilon))
            for c in self.charges
        ]
        grants = [(day(g.when), g.population, g.name, g.reason, budget.shown(g.epsilon)) for g in self.grants]
        releases = [
            (r.id, str(r.written), r.population, r.recipient, r.technique, _standing(r), str(r.expires))
            for r in self.releases
            if r.expires
        ]
        steps = [
            (
                r.id,
                str(r.written),
                r.technique,
                _standing(r),
                "None" if r.folder == NO_FILE else str(r.folder),
                " for ".join(filter(None, (r.population, r.recipient))),
            )
            for r in self.releases
            if not r.expires
        ]
        due = [(r.id, r.due, str(r.folder)) for r in self.releases if r.due]
        grids = {
            "Budgets": Grid(("Population", "Epsilon", "Spent", "Left", "Delta spent", "Delta left"), budgets),
            "Spending": Grid(("When", "Population", "For", "What", "Epsilon"), charges, text_columns=4),
            "Grants": Grid(("When", "Population", "By", "Why", "Epsilon"), grants, text_columns=4),
            "Releases": Grid(
                ("ID", "When", "Population", "For", "Technique", "State", "Expires"), releases, text_columns=7
            ),
            "Files from single steps": Grid(("ID", "When", "Technique", "State", "File", "Of"), steps, text_columns=6),
            "Due": Grid(("ID", "For", "Folder"), due, text_columns=3),
        }
        sections = [Section(title, [grid]) for title, grid in grids.items() if grid.rows]
        if self.moved_to:
            sections.insert(0, Section("", [Text(f"It has moved to {self.moved_to}, and is out of date.", "caution")]))
        if not self.exists:
            return Page(f"There is no register in {self.home}", [Section("", [Text("The first release starts one.")])])
        return Page(f"Register in {self.home}", sections or [Section("", [Text("Nothing has been released yet.")])])


def list_register(register: Register) -> RegisterListing:
    """All of it at one moment. Nothing is created or changed."""
    budgets = register.budgets
    exists = register.exists
    with register.read_only(), register.transaction():
        ledgers = tuple(budgets.balances()), tuple(budgets.charges()), tuple(budgets.grants())
        releases = tuple(map(_listed, register.releases.all()))
        return RegisterListing(register.home, *ledgers, releases, exists, register.moved_to, _erased(register))


def _erased(register: Register) -> dict[str, int]:
    people: dict[str, tuple[str, set[int]]] = {}
    for each in register.people.erasures():
        people.setdefault(comparable_name(each.population), (each.population, set()))[1].add(each.hashes[0])
    return {name: len(hashes) for name, hashes in people.values()}


def _due_since(release: ListedRelease) -> str:
    return (
        "its withdrawal" if release.withdrawal else str(release.review if release.due == "review" else release.expires)
    )


def _by_population(releases: Sequence[ListedRelease]) -> list[Grid]:
    rows: dict[str, tuple[str, list[tuple[str, ...]]]] = {}
    for r in releases:
        to = f"{r.recipient} ({r.relationship})" if r.expires else r.recipient or "Not recorded"
        row = f"{r.written} {r.id}", f"{to}: {r.technique}", *_grounds_and_decision(r)
        rows.setdefault(comparable_name(r.population), (r.population or "An unnamed population", []))[1].append(row)
    header = "When, and ID", "To, and how", "Purpose and lawful basis", "Decision"
    return [Grid(header, some, title, text_columns=len(header)) for title, some in rows.values()]


def _grounds_and_decision(release: ListedRelease) -> tuple[str, str]:
    if not release.expires:
        return "Not stated.", "None: a single step, with no record."
    purpose, basis = (each.rstrip(".") for each in (release.purpose, release.lawful_basis))
    grounds = f"{purpose or 'No purpose stated'}. {f'Basis: {basis}' if basis else 'No basis stated'}."
    return grounds, f"{release.decision or 'Not approved.'} {release.withdrawal or f'Expires on {release.expires}.'}"


def _standing(release: ListedRelease) -> str:
    if release.never_sent:
        return f"{release.state}, never sent"
    return release.state + ", counts as sent" * (release.state == "refused" and release.counts_as_sent)


def day(when: str) -> str:
    """By the local calendar, as releases are."""
    return str(datetime.datetime.fromisoformat(when).astimezone().date())


def state_of(release: Release) -> str:
    in_part = release.state == "purged" and data_files(release.last.files)
    return "written" if release.is_single_step else "partly purged" if in_part else release.state


def _listed(release: Release) -> ListedRelease:
    entry, last, grounds = release.entry, release.last, _grounds(release)
    reviewable = entry.review <= datetime.date.today() and data_files(last.files)
    unsent, single = release.latest("unsent"), release.is_single_step
    return ListedRelease(
        id=entry.id,
        population=entry.population,
        recipient=entry.recipient,
        technique=entry.technique,
        written=release.events[0].at.date(),
        state=state_of(release),
        review=None if single else entry.review,
        expires=None if single else entry.expires,
        due="deletion" if is_due_for_deletion(release) else "review" if reviewable else "",
        folder=last.folder,
        counts_as_sent=release.may_have_left,
        never_sent=unsent.who if unsent else "",
        relationship=entry.relationship,
        purpose=grounds.get("purpose", ""),
        lawful_basis=grounds.get("lawful_basis", ""),
        decision=_done(release.latest("approved") or release.latest("refused")),
        withdrawal=f"{_done(release.latest('withdrawn'))} {release.statements.get('withdrawal', '')}".strip(),
    )


def _done(event: Event | None) -> str:
    return f"{event.kind.capitalize()} by {event.who} on {event.at:%Y-%m-%d}." if event else ""


def _grounds(release: Release) -> Mapping[str, str]:
    """Format version 1 kept them in the record alone."""
    if "purpose" not in release.statements and not release.is_single_step:
        with suppress(DiscreetError):
            if (record := load_record(release.last.folder)).id == release.entry.id:
                return record.grounds
    return release.statements
