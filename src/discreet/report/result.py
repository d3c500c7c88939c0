"""The base of every result that a public function returns."""

import json
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from discreet.model.errors import InputError
from discreet.model.extras import needing_extra
from discreet.model.files import PathLike, check_destination, write_text
from discreet.model.plain import to_plain
from discreet.report.blocks import Chart, Figures, Page

if TYPE_CHECKING:
    import matplotlib.figure


class Result(ABC):
    """Subclasses are dataclasses with `frozen=True, repr=False`; a field that holds rows has `repr=False` too."""

    @abstractmethod
    def page(self) -> Page:
        """What to show. It words figures that the result already holds, and computes nothing."""

    @property
    def exit_status(self) -> int:
        return 0

    def to_dict(self) -> dict[str, Any]:
        return dict(to_plain(self))

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def save_report(self, path: PathLike) -> None:
        """Write one HTML file that needs no network."""
        from discreet.report.html import render_page

        write_text(check_destination(path), render_page(self.page()))

    def plot(self, title: str = "") -> "matplotlib.figure.Figure":
        """Draw every chart of the result, or those whose title contains `title`."""
        with needing_extra("plot", "A matplotlib figure"):
            from discreet.report.plotting.figure import draw

        charts = [block for section in self.page().sections for block in section.blocks if isinstance(block, Chart)]
        wanted = [chart for chart in charts if title.casefold() in chart.title.casefold()]
        if not wanted:
            raise InputError(f"No such chart. This result has: {'; '.join(c.title for c in charts) or 'none'}.")
        return draw(wanted)

    def _repr_html_(self) -> str:
        from discreet.report.html import render_fragment

        return render_fragment(self.page())

    def __repr__(self) -> str:
        blocks = (block for section in self.page().sections for block in section.blocks)
        headline = next((block.items for block in blocks if isinstance(block, Figures)), ())
        return f"<{type(self).__name__} {'; '.join(f'{figure.label}: {figure.value}' for figure in headline)}>"
