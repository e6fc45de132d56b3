"""The one exception for anything that a user can put right."""

import difflib
import re
from collections.abc import Collection

_MAY_HOLD_A_PASSWORD = re.compile(
    r"""(?<![^\s'"(])(?=[^\s'"(])(?:
        [^\s/\\]*?rtsps?:?[/\\]  # any stream, even with a slash or the colon missing
        | [^\s/\\]*?https?:?[/\\]\S*[@=?]  # a web address with a user or a query
        | [^\s:/\\]{2,}:\S*@  # user:password@host
        | [^\s/\\]*?(?:\d{1,3}\.){3}\d{1,3}(?::\d+)?[/?]\S*=  # an IP address with a password in its path
    )\S*?(?=[:.,'")]*(?:\s|$))""",
    re.IGNORECASE | re.VERBOSE,
)


class PigzooError(ValueError):
    """Bad input or a bad option. The message names the cause; the command line prints it without a traceback."""

    def __init__(self, message: object = "") -> None:
        super().__init__(redacted(str(message)))


def redacted(text: str) -> str:
    """With each word that may hold a camera's password cut down to its host, however the address was mistyped."""
    return _MAY_HOLD_A_PASSWORD.sub(lambda found: host_of(found[0]), text)


def host_of(address: str) -> str:
    """The scheme, the host and the port. Cameras take passwords before the host, in the path and in the query."""
    scheme = re.search(r"(?:rtsps?|https?)(?=:?[/\\])", address, re.IGNORECASE)
    rest = address[scheme.end() :].lstrip(":/\\") if scheme else address
    before, at, after = rest.rpartition("@")
    # A password may hold any character, so an @ after a slash or a question mark could be on either side of the host.
    host = re.match(r"(?:\[[\w:.]+\]|[\w.-]+)(?::\d{1,5}(?=$|[/\\?#:]))?", after)
    shown = "camera" if not host or (at and re.search(r"[/\\?#]", before)) else host[0]
    return f"{scheme[0]}://{shown}" if scheme else shown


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
