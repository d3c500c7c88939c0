"""`discreet register find` and `discreet register erase`."""

from collections.abc import Sequence

from discreet.api.register import existing
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike
from discreet.register.people import Ground
from discreet.release.lifecycle.people import PersonSearch, erase, search

PersonKey = str | int | Sequence[str | int]


def find_person(population: str, person: PersonKey, *, home: PathLike | None = None) -> PersonSearch:
    """The releases that hold a person, each with its technique and whether it can be recalled.

    Args:
        population: The register's name for the people whom the person is among.
        person: Their key, as the `person` column spells it; a list, where several columns make the key.
        home: The register's folder or address. By default it is `DISCREET_HOME`, or your data folder.
    """
    return search(existing(home), population.strip(), _parts(person))


def erase_person(
    population: str, person: PersonKey, *, name: str, objection: bool = False, home: PathLike | None = None
) -> PersonSearch:
    """Leave a person out of every later release, and list the earlier ones that hold them.

    Args:
        population: The register's name for the people whom the person is among.
        person: Their key, as for `find_person`. Only a keyed hash of it is stored.
        name: Who records it.
        objection: The person objected to the sharing, and did not ask to be erased. They are left out alike,
            but the register keeps their amounts in exact tables.
        home: The register, as for `find_person`.
    """
    if not name.strip():
        raise InputError("An erasure needs a name.", Remedy("Say who records it, with {}.", Option("name")))
    ground: Ground = "objection" if objection else "erasure"
    return erase(existing(home), population.strip(), _parts(person), ground, name.strip())


def _parts(person: PersonKey) -> list[str]:
    parts = [str(each) for each in (person if isinstance(person, list | tuple) else [person])]
    if not "".join(parts).strip():
        raise InputError("The person's key is empty.")
    return parts
