import ast
from pathlib import Path

import pigzoo

# From the bottom up, as in docs/architecture.md.
ROOMS = [
    "layers",
    "models",
    "data",
    "inference",
    "evaluation",
    "training",
    "pruning",
    "studies",
    "monitoring",
    "reports",
    "jobs",
    "cli",
]


def test_imports_point_down():
    package, upward = Path(pigzoo.__file__).parent, []
    for level, room in enumerate(ROOMS):
        for file in (package / room).glob("*.py"):
            imports = [
                node for node in ast.walk(ast.parse(file.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)
            ]
            targets = {(node.module or "").split(".")[0] for node in imports if node.level == 2}
            upward += [(file, target) for target in targets & set(ROOMS[level + 1 :])]
    assert not upward


def test_every_public_name_resolves():
    assert all(callable(getattr(pigzoo, name)) for name in dir(pigzoo))
