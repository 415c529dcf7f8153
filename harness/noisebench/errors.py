"""Mistakes that the user can fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Shown without a traceback. The message names the file, the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them when none is near."""
    choices = sorted(known)
    if nearest := get_close_matches(name, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    more = ", ..." if len(choices) > 20 else ""
    return f"Choose from: {', '.join(choices[:20])}{more}." if choices else "There are none."
