"""How every command starts and fails: progress on standard error, results on standard output, no tracebacks."""

import io
import json
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from ..errors import PigzooError, redacted
from ..messages import Console


def run(app: App, arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows pipe cannot carry every class name
    Console.always = True
    try:
        app(arguments, print_error=False, exit_on_error=False, result_action="return_value")
    except CycloptsError as error:
        _fail(str(error), 2)
    except PigzooError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        _fail("interrupted", 130)


def _fail(message: str, status: int = 1) -> None:
    print(f"error: {redacted(message)}", file=sys.stderr)
    sys.exit(status)


def print_json(content: object) -> None:
    print(json.dumps(content, indent=1))


def fail_if(failed: Sequence[str]) -> None:
    """After the results: each bad file was named as it was met."""
    if failed:
        _fail(f"{len(failed)} file(s) or camera(s) are not counted in full; the rest is done")
