"""Dealing whole groups of frames into splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..boxes import Array
from ..errors import require
from . import duplicates
from .dataset import Sample, box_counts
from .grouping import groups_of

ATTEMPTS = 20


@dataclass(frozen=True)
class Division:
    splits: dict[str, list[Sample]]
    groups: dict[str, list[str]]
    """The group of each sample in `splits`."""
    notes: list[str]


def divide(
    samples: Sequence[Sample], classes: Sequence[str], shares: Mapping[str, float], by: str | None = None, seed: int = 0
) -> Division:
    """Split so that no group, and no pair of near-duplicates, lies on two sides."""
    shares = {name: share for name, share in shares.items() if share > 0}
    paths = [sample.path for sample in samples]
    names, how = groups_of(paths, by)
    distinct, groups = np.unique(names, return_inverse=True)
    require(
        len(distinct) >= len(shares),
        f"{len(samples)} images grouped {how} make {len(distinct)} group(s), too few for {', '.join(shares)}",
    )
    notes = [f"{len(samples)} images were grouped {how}: {len(distinct)} groups."]
    joined = np.unique(duplicates.join(groups, duplicates.fingerprints(paths)), return_inverse=True)[1]
    sizes = np.sort(np.bincount(joined))
    if len(sizes) >= len(shares) and sizes[:-1].sum() >= (1 - max(shares.values())) / 3 * len(samples):
        if len(sizes) < len(distinct):
            notes.append(f"Groups that share near-duplicate frames were joined, which leaves {len(sizes)}.")
        groups = joined
    else:
        notes.append(
            f"Near-duplicates link {sizes[-1]} of the {len(samples)} images, so they cannot all be kept on one side. "
            "Scores will be optimistic; label frames from another pen or day."
        )
    contents = np.zeros((groups.max() + 1, 1 + len(classes)))
    np.add.at(contents, groups, [[1, *box_counts([sample], len(classes))] for sample in samples])
    sides = _deal(contents, np.array(list(shares.values())) / sum(shares.values()), np.random.default_rng(seed))[groups]
    members = {name: np.flatnonzero(sides == side).tolist() for side, name in enumerate(shares)}
    splits = {name: [samples[index] for index in indices] for name, indices in members.items()}
    for name, part in splits.items():
        lacking = np.flatnonzero((box_counts(part, len(classes)) == 0) & (contents[:, 1:].sum(0) > 0))
        if len(lacking):
            notes.append(f"The groups leave {name} without {', '.join(classes[k] for k in lacking.tolist())}.")
    return Division(splits, {name: [names[index] for index in indices] for name, indices in members.items()}, notes)


def _deal(contents: Array, shares: Array, rng: np.random.Generator) -> Array:
    """A side for each group, such that each side gets its share of the images and of every class.

    `contents` counts each group's images and boxes. All columns are taken as fractions, so a rare class weighs as
    much as a common one. The best of several greedy deals wins, each improved by moving single groups.
    """
    contents = contents[:, contents.sum(0) > 0]
    contents = contents / contents.sum(0)
    weights = np.append(max(contents.shape[1] - 1, 1), np.ones(contents.shape[1] - 1))

    def costs(held: Array) -> Array:
        """For each side. Lacking a class is costly, above all for the largest side, and lacking images more so."""
        lacking = (
            (held < 1e-12)
            * np.append(100, np.full(len(weights) - 1, 0.5))
            * (1 + 9 * (shares == shares.max()))[:, None]
        )
        return ((held - shares[:, None]) ** 2 / shares[:, None] * weights + lacking).sum(1)

    best_cost, best = np.inf, np.zeros(len(contents), int)
    for _ in range(max(min(ATTEMPTS, 20_000 // len(contents)), 1)):
        sides = rng.choice(len(shares), len(contents), p=shares)
        held = np.array([contents[sides == side].sum(0) for side in range(len(shares))])
        for group in np.concatenate([rng.permutation(len(contents)) for _ in range(3)]):
            held[sides[group]] -= contents[group]
            sides[group] = (costs(held + contents[group]) - costs(held)).argmin()
            held[sides[group]] += contents[group]
        if (cost := costs(held).sum()) < best_cost:
            best_cost, best = cost, sides
    return best
