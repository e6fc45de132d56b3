"""`pigzoo.analyse`: the tables and the report again, from stored boxes. It needs no video, no model and no PyTorch."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import tzlocal

from ..behaviour.cameras import Camera, cameras_in, require_known_names
from ..behaviour.closed_hours import require_closed_hours_fit
from ..behaviour.design_tables import read_design
from ..behaviour.rule_scope import require_rules_apply
from ..behaviour.rules import ALL_CAMERAS, Rules, Settings
from ..errors import one_of, require
from ..files import read_yaml
from ..observation.store import Store, open_store
from ..settings import parse
from .options import takes
from .options.analysis import AnalyseOptions, Analysis
from .options.shared import Scales, Stated, pairs
from .results import Monitored, outputs_in, refresh, warn_of_faults

log = logging.getLogger(__name__)

REMEMBERED = [option.name for option in fields(Analysis) if option.name != "forget"]


@takes(AnalyseOptions)
def analyse(options: AnalyseOptions) -> Monitored:
    """Write a folder's tables and report with other settings. They are exactly what a fresh `monitor` would give.

    The folder remembers each setting, so only the changes need be given.

    Example:
        >>> done = pigzoo.analyse("week12", zones="zones.yaml", conf=0.4)
        >>> done.summary["cameras"]
    """
    folder = Path(options.folder)
    with open_store(folder) as store:
        outputs_in(folder)
        with store.db:
            cameras = remember(store, rules_for(store, options))
        describe(cameras)
        summary, budgets = refresh(store)
    faults = warn_of_faults(budgets)
    return Monitored(folder, summary, faults)


def rules_for(store: Store, options: Analysis) -> Rules:
    """The folder's settings, with the changes in `options`."""
    settings = store.note("settings", {})
    earlier_start = settings.get("start")
    for name in [options.forget] if isinstance(options.forget, str) else options.forget:
        settings.pop(one_of(name.replace("-", "_"), REMEMBERED, "option to forget:"), None)
    for name in REMEMBERED:
        if name != "design" and getattr(options, name) is not None:
            settings[name] = _as_setting(name, getattr(options, name))
    if settings.get("start") != earlier_start:
        settings["start_run"] = store.note("runs", 0)
    if not settings.get("timezone"):
        # By name, so that the times stay the same on another computer.
        tzlocal.reload_localzone()
        settings["timezone"] = tzlocal.get_localzone_name()
        log.info(f"Times of day are in this computer's time zone, {settings['timezone']}; --timezone sets another")
    if options.design is None:
        return Rules(store.model(), parse(Settings, settings, "option"))
    rules = Rules(store.model(), parse(Settings, settings | {"design": None}, "option"))
    design = read_design(Path(options.design), cameras_in(store, rules), rules)
    return Rules(rules.model, replace(rules.settings, design=design))


def remember(store: Store, rules: Rules) -> list[Camera]:
    """Store the settings, if the cameras and places that they name exist. Returns the cameras."""
    cameras = cameras_in(store, rules)
    require_known_names(cameras, rules)
    require_rules_apply(cameras, rules)
    require_closed_hours_fit(store, cameras, rules)
    outputs_in(store.folder, rules)
    store.set_note("settings", asdict(rules.settings))
    return cameras


def describe(cameras: Sequence[Camera]) -> None:
    """How the files were read, so that a wrong clock or a wrong camera is seen at once."""
    of_all = []
    if len(cameras) > 1:
        of_all = [note for note in cameras[0].notes if all(note in camera.notes for camera in cameras)]
    if of_all:
        log.info(f"All cameras: {' '.join(of_all)}")
    for camera in cameras:
        own = [note for note in camera.notes if note not in of_all]
        if own:
            log.info(f"{camera.name}: {' '.join(own)}")


def _as_setting(name: str, value: Any) -> Any:
    if name in ("zones", "ethogram"):
        return stated_mapping(value)
    if name in ("pigs", "scale"):
        return _by_camera(value, f"--{name}")
    if name == "events":
        return sorted([value] if isinstance(value, str) else value)
    if name == "rules" and isinstance(value, str):
        return [value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value


def stated_mapping(stated: Stated) -> dict[str, Any]:
    """A mapping or a YAML file, as plain values that JSON can hold."""
    if isinstance(stated, Mapping):
        return json.loads(json.dumps(dict(stated), default=lambda array: array.tolist()))
    return read_yaml(Path(stated))


def _by_camera(stated: Scales, option: str) -> dict[str, Any]:
    if isinstance(stated, Mapping):
        return dict(stated)
    if isinstance(stated, str) or not isinstance(stated, Sequence):
        stated = [str(stated)]
    for_all = [text for text in stated if "=" not in text]
    require(len(for_all) < 2, f"{option} takes one number for all pens, and CAMERA=NUMBER for single ones")
    return pairs([text if "=" in text else f"{ALL_CAMERAS}={text}" for text in stated], option)
