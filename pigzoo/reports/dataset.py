"""A dataset's findings as text."""

from ..data.check import Findings
from .tables import Cell, Table

SHOWN_PAIRS = 5


def describe(findings: Findings) -> str:
    parts = []
    if findings.splits:
        splits = findings.splits.values()
        rows: list[list[Cell]] = [
            ["images", *(one.images for one in splits)],
            ["  with no box", *(one.background_images for one in splits)],
            ["boxes", *(one.boxes for one in splits)],
        ]
        for name in findings.classes:
            rows.append([f"  {name}", *(one.per_class[name] for one in splits)])
        parts.append(Table(f"Layout: {findings.layout}", ["", *findings.splits], rows).text())
    if findings.ethogram:
        parts.append(f"Ethogram:\n{findings.ethogram}")
    if pairs := findings.near_duplicates:
        lines = (f"  {later.name} ~ {earlier.name}" for later, earlier in pairs[:SHOWN_PAIRS])
        parts.append("\n".join([f"Near-duplicates across splits ({len(pairs)}; --json lists them all):", *lines]))
    errors, problems = len(findings.errors), sorted(findings.problems, key=lambda one: one.level, reverse=True)
    lines = (f"{problem.level}: {problem}" for problem in problems)
    parts.append("\n".join([*lines, f"{errors} errors, {len(problems) - errors} warnings"]))
    return "\n\n".join(parts)
