"""Progress and warnings go to standard error, unless the program has set up logging of its own."""

import logging
import sys


class Console(logging.Handler):
    always = False
    """The command line sets this: there, no other program is in charge."""

    def emit(self, record: logging.LogRecord) -> None:
        if sys.stderr and (self.always or not logging.root.handlers):
            print("warning: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr)


def log_to_console() -> None:
    logging.getLogger("pigzoo").addHandler(Console())
    logging.getLogger("pigzoo").setLevel(logging.INFO)
