"""An audit's results: for summary.json, in words, and as a part of the monitoring report.

The terminal and the report both show what the summary holds, so the three cannot differ.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..behaviour.agreement import Agreement, Comparison
from ..behaviour.audit import Audit
from ..behaviour.draw import FOLDER
from ..behaviour.estimator import FEWEST_FRAMES
from ..behaviour.scans import Compared
from .tables import Cell, Table

Summary = Mapping[str, Any]
"""One camera's part of summary.json."""

NAMED = 5
FEW_FRAMES = 30


def add_to_summary(summary: dict[str, Any], audits: Mapping[str, Audit], scans: Compared | None) -> None:
    for name, audit in audits.items():
        summary["cameras"][name] |= _audit_summary(audit)
    if scans:
        summary["scans"] = {"file": scans.file, "left_out": scans.left_out}
        for name, comparison in scans.by_camera.items():
            own = {"scans": len(comparison.person), "agreement": agreement_summary(comparison)}
            summary["cameras"][name]["scans"] = own


def _audit_summary(audit: Audit) -> dict[str, Any]:
    """`audit` says how far it has come. `audited` is there once there are figures."""
    progress = {
        "covered_s": round(audit.covered, 3),
        "drawn": audit.drawn,
        "checked": audit.checked,
        "skipped": audit.skipped,
        "not_yet_checked": audit.waiting,
        "trained_on": audit.trained,
        "faults": audit.faults,
    }
    if audit.comparison is None or audit.mistakes is None:
        return {"audit": progress}
    behaviour = {}
    for name, (share, low, high, _) in audit.shares.items():
        behaviour[name] = {"share": _rounded(share), "low": _rounded(low), "high": _rounded(high)}
    audited = {
        "behaviour": behaviour,
        "model": {name: _rounded(one.model) for name, one in audit.shares.items()},
        "frames": audit.checked,
        "skipped": len(audit.skipped),
        **audit.mistakes._asdict(),
        "more_frames_to_halve": audit.more_frames,
        "agreement": agreement_summary(audit.comparison),
    }
    return {"audit": progress, "audited": audited}


def agreement_summary(comparison: Comparison) -> dict[str, Any]:
    behaviour = {name: _figures(one) for name, one in comparison.by_behaviour().items()}
    return {"behaviour": behaviour, "all": _figures(comparison.in_all())}


def _figures(agreement: Agreement) -> dict[str, float | None]:
    return {name: _rounded(value) for name, value in agreement._asdict().items()}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 5)


def next_step(cameras: Mapping[str, Summary], folder: str) -> str:
    """What to do, if some camera's figures are not audited."""
    lacking = [name for name, camera in cameras.items() if camera["observed_s"] and "audited" not in camera]
    if not lacking:
        return ""
    whose = "These figures"
    if any("audited" in camera for camera in cameras.values()):
        whose = f"The figures of {', '.join(lacking)}"
    verdict = f"{whose} are not audited: they are the model's own, and its errors are unknown."
    command = f"`pigzoo audit {_quoted(folder)}`"
    if not any("audit" in camera for camera in cameras.values()):
        return f"{verdict} For error bars, run {command}, and correct the frames that it draws."
    if any(cameras[name].get("audit", {}).get("not_yet_checked") for name in lacking):
        review = f"`pigzoo review {_quoted(f'{folder}/{FOLDER}')}`"
        return f"{verdict} Correct the drawn frames in order, with {review}. Then run {command}."
    return verdict


def _quoted(path: str) -> str:
    return f'"{path}"' if " " in path else path


def progress_of(camera: Summary) -> str:
    audit = camera["audit"]
    if not audit["covered_s"]:
        return "The audit covers none of this camera's footage."
    text = f"{audit['checked']} of {audit['drawn']} drawn frames are checked"
    if audit["not_yet_checked"]:
        text += f", and {audit['not_yet_checked']} not yet checked"
    if "audited" not in camera:
        advice = ""
        if audit["drawn"] < FEWEST_FRAMES:
            is_trained_on = audit["trained_on"] > audit["drawn"]
            advice = "; audit footage that the model was not trained on"
            if not is_trained_on:
                advice = "; raise --count, or audit longer footage"
        return f"{text}. An interval takes {FEWEST_FRAMES} checked frames at least{advice}."
    more = camera["audited"]["more_frames_to_halve"]
    if more and not audit["skipped"]:
        return f"{text}. About {more} more would halve the widest interval."
    return f"{text}."


def caveats_of(camera: Summary) -> list[str]:
    """Whatever makes the intervals wider, less sure, or of less than the whole footage."""
    audit = camera["audit"]
    caveats = [f"Not read, so not checked: {fault}" for fault in audit["faults"]]
    skipped = audit["skipped"]
    if skipped:
        numbers = ", ".join(name.partition("_")[0] for name in skipped[:NAMED]) + ", ..." * (len(skipped) > NAMED)
        caveats.append(
            f"Skipped: {len(skipped)} of the frames ({numbers}). Hard frames are where the model errs, so each "
            "interval is widened to hold whatever they show. Check them to narrow it."
        )
    is_uncertain = "audited" in camera and camera["audited"]["more_frames_to_halve"]
    if is_uncertain and audit["checked"] < FEW_FRAMES:
        caveats.append("So few frames can miss a behaviour that all the pigs show in short bursts, as at feeding.")
    if audit["trained_on"]:
        caveats.append(
            f"Passed over: {audit['trained_on']} of the frames, since the model was trained on them. "
            "The intervals also hold if it makes no error on such frames."
        )
    if audit["covered_s"] < camera["observed_s"] - 0.01:
        covered = int(100 * audit["covered_s"] / camera["observed_s"])
        caveats.append(
            f"The audit covers {covered} % of the observed time. The rest came after the draw, or its pictures were "
            "gone. For a new draw from all that is there, move the folder `audit` away and give --count again."
        )
    return caveats


def in_words(camera: Summary) -> list[str]:
    """A camera's shares for the terminal, the audited ones first."""
    shares = {name: share for name, share in camera["budget"].get("behaviour", {}).items() if share}
    own = ", ".join(f"{name} {shares[name]:.0%}" for name in sorted(shares, key=lambda name: -shares[name]))
    lines = [own] if own else []
    if "audited" in camera:
        audited = []
        for name, one in _largest_first(camera):
            audited.append(f"{name} {one['share']:.0%} ({_span(one)}%)")
        lines = [
            f"Audited, with 95 % intervals: {', '.join(audited) or 'no checked frame shows a pig'}",
            f"The model alone: {own or 'no pigs'}",
            mistakes_in_words(camera),
        ]
    if "audit" in camera:
        lines += [progress_of(camera), *caveats_of(camera)]
    if "scans" in camera:
        title = f"Agreement with {camera['scans']['scans']} scan samples"
        lines += replace(agreement_table(title, camera["scans"]["agreement"]), note="").text().splitlines()
    return lines


def scans_left_out(summary: Mapping[str, Any], most: int) -> list[str]:
    scans = summary.get("scans", {"left_out": []})
    lines = [f"Not used: {scans['file']}, {reason}" for reason in scans["left_out"][:most]]
    if len(scans["left_out"]) > most:
        lines.append(f"... and {len(scans['left_out']) - most} more, which summary.json lists")
    return lines


def _span(share: Mapping[str, float]) -> str:
    """In whole points, rounded outwards."""
    return f"{math.floor(round(100 * share['low'], 3))} to {math.ceil(round(100 * share['high'], 3))}"


def _largest_first(camera: Summary) -> list[tuple[str, dict[str, float]]]:
    shares = [(name, one) for name, one in camera["audited"]["behaviour"].items() if one["share"] is not None]
    return sorted(shares, key=lambda pair: -pair[1]["share"])


def mistakes_in_words(camera: Summary) -> str:
    audited = camera["audited"]
    return (
        f"Of the {audited['pigs']} pigs in the checked frames, the model missed {audited['missed']} "
        f"and misnamed {audited['misnamed']}. It invented {audited['invented']}."
    )


def section_of(name: str, camera: Summary) -> dict[str, Any] | None:
    """For the top of the report."""
    if "audit" not in camera:
        return None
    table = _shares_table(name, camera) if "audited" in camera else None
    return {"table": table, "progress": progress_of(camera), "caveats": caveats_of(camera)}


def _shares_table(name: str, camera: Summary) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for behaviour, one in _largest_first(camera):
        model = camera["audited"]["model"][behaviour]
        span = _span(one)
        rows.append((behaviour, round(100 * one["share"]), span, None if model is None else round(100 * model)))
    header = ("Behaviour", "Audited share (%)", "95 % interval", "The model alone (%)")
    return Table(name, header, rows, f"{progress_of(camera)} {mistakes_in_words(camera)}")


def agreement_table(title: str, agreement: Summary) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for name, one in [*agreement["behaviour"].items(), ("all together", agreement["all"])]:
        if one["person"] or one["model"]:
            limits = None if one["low"] is None else f"{one['low']:.1f} to {one['high']:.1f}"
            means = [round(one[key], 2) for key in ("person", "model", "difference")]
            rows.append((name, *means, limits, one["concordance"] and round(one["concordance"], 2)))
    header = ("Behaviour", "Person", "Model", "Difference", "Limits of agreement", "Concordance")
    note = "Pigs a frame, on average. About 95 % of the differences lie within the limits. Lin's concordance is 1 "
    return Table(
        title, header, rows, note + "where the two counts are always the same, and 0 where they are unrelated."
    )
