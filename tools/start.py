"""Install pigzoo into .venv beside this checkout, then run the demo or the tests. It needs nothing but Python."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {"demo": (".", ["pigzoo", "demo"]), "test": (".[test]", ["pytest"]), "dev": (".[dev]", [])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS, help="dev only installs, with the linters")
    chosen, rest = parser.parse_known_args()
    target, command = TASKS[chosen.task]
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    print("Installing into .venv; the first time, PyTorch takes a while.", file=sys.stderr)
    status = subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", target], cwd=ROOT)
    return status or (subprocess.call([PYTHON, "-m", *command, *rest], cwd=ROOT) if command else 0)


if __name__ == "__main__":
    sys.exit(main())
