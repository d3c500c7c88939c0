"""How one column of release.toml is made coarser."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from discreet.model.files import user_path
from discreet.model.wording import listed
from discreet.spec.base import Frozen

_KEYWORD_OF = {
    "bands": "band",
    "quantiles": "quantiles",
    "top": "top",
    "bottom": "bottom",
    "groups": "group",
    "hierarchy": "hierarchy",
    "other": "other",
    "prefix": "prefix",
    "date": "date",
}


class Generalisation(Frozen):
    bands: tuple[float, ...] | None = Field(None, min_length=1)
    quantiles: int | None = Field(None, ge=2)
    top: float | None = None
    bottom: float | None = None
    groups: dict[str, tuple[str | bool | int | float, ...]] | None = Field(None, min_length=1)
    hierarchy: str | None = None
    """A file, relative to the spec."""
    level: int | str | None = None
    other: str | None = None
    prefix: int | None = Field(None, ge=1)
    date: Literal["month", "year"] | None = None

    @property
    def is_generalised(self) -> bool:
        return bool(self._given())

    def settings(self, folder: Path) -> dict[str, Any]:
        """By the keywords of the Python functions, such as `{"band": [25, 35]}`. `folder` holds the spec."""
        given = {_KEYWORD_OF[name]: getattr(self, name) for name in self._given()}
        if self.hierarchy is not None:
            given["hierarchy"] = (folder / user_path(self.hierarchy), 1 if self.level is None else self.level)
        return given

    def _given(self) -> list[str]:
        return [name for name in _KEYWORD_OF if getattr(self, name) is not None]

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [name for name in self._given() if name != "other"]
        if len(ways) > 1 and ways != ["top", "bottom"]:
            raise ValueError(f"{listed(ways)} cannot go together: choose one way to generalise the column")
        if self.level is not None and self.hierarchy is None:
            raise ValueError("level needs a hierarchy")
        if self.other is not None and ways not in (["groups"], ["hierarchy"]):
            raise ValueError("other needs groups or a hierarchy")
        return self
