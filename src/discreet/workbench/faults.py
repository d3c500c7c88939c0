"""The faults on one screen. Each field takes its own, and whatever is left stands at the top."""

from collections.abc import Collection, Mapping

from discreet.model.errors import DiscreetError, InputError, Option, Remedy
from discreet.spec.faults import Fault, Place, SpecError


class StaleEditError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "That was not saved: another tab or program had changed it in the meantime.",
            "The page now shows how things stand.",
        )


class UnansweredError(SpecError):
    """Fields of a form that were left empty, each with its message."""

    def __init__(self, messages: Mapping[Place, str]) -> None:
        super().__init__("The form is not complete.")
        self.faults = [Fault(*each) for each in messages.items()]


class ScreenFaults:
    def __init__(self) -> None:
        self._waiting: list[Fault] = []

    def add(self, error: DiscreetError, place: Place = (), fields: Collection[str] = ()) -> None:
        """An error stands at `place`, or beside the one of the `fields` there that it names."""
        if isinstance(error, SpecError):
            self._waiting += error.faults
            return
        named = [name for name in (*(each.keyword for each in options_in(error)), error.where) if name in fields]
        self._waiting.append(Fault((*place, *named[:1]), error.worded("page")))

    def take(self, *place: str | int, exactly: bool = False) -> list[Fault]:
        """Those at or under a place, which no other field then shows."""
        taken = [each for each in self._waiting if (each.place if exactly else each.place[: len(place)]) == place]
        self._waiting = [each for each in self._waiting if each not in taken]
        return list(dict.fromkeys(taken))

    def any_under(self, *place: str | int) -> bool:
        return any(each.place[: len(place)] == place for each in self._waiting)


def options_in(error: DiscreetError) -> list[Option]:
    return error.remedy.options if isinstance(error.remedy, Remedy) else []
