"""The optional parts of the install."""

from collections.abc import Iterator
from contextlib import contextmanager

from discreet.model.errors import InputError


@contextmanager
def needing_extra(extra: str, what: str) -> Iterator[None]:
    """If an import in the block fails, say which extra `what` needs."""
    try:
        yield
    except ImportError:
        raise InputError(f'{what} needs an extra. Run: pip install "discreet[{extra}]"') from None
