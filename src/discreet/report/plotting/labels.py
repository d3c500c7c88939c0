"""How much room a label needs. Widths are generous estimates, because the reader's browser chooses the font."""

import textwrap

from rich.cells import cell_len

from discreet.model.wording import printable

FONT = 11
LINE = 13


def width_of(label: str) -> float:
    def ems(line: str) -> float:
        return 0.58 * cell_len(line) + 0.14 * sum(map(str.isupper, line)) + 0.3 * sum(map(line.count, "MWmw%@"))

    return FONT * max(map(ems, label.split("\n")))


def height_of(label: str) -> float:
    return LINE * (label.count("\n") + 1) if label else 0


def fitted(label: str, room: float, lines: int) -> str:
    """Wrapped to `room`. Past `lines`, the middle is left out, since long names tend to differ at their ends."""
    label = " ".join(printable(label).split())
    if width_of(label) <= room:
        return label
    for letters in range(min(len(label), int(room / (0.58 * FONT))), 1, -1):
        wrapped = textwrap.wrap(label, letters)
        if len(wrapped) > lines:
            head = "" if lines > 1 else label[: letters // 2]
            wrapped[lines - 1 :] = [f"{head}…{label[len(head) + 1 - letters :].lstrip()}"]
        if width_of("\n".join(wrapped)) <= room:
            return "\n".join(wrapped)
    return "…"
