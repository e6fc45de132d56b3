"""The one exception for anything that a user can put right."""

import difflib
from collections.abc import Collection


class PigzooError(ValueError):
    """Bad input or a bad option. The message names the cause; the command line prints it without a traceback."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise PigzooError(message)


def one_of(value: str, choices: Collection[str], what: str) -> str:
    """Return `value` if it is among `choices`, and otherwise explain what would have been."""
    if value in choices:
        return value
    close = difflib.get_close_matches(str(value), list(choices), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise PigzooError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(choices)}.")
