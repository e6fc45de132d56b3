"""What a running monitor shows of its cameras, in the page and in the terminal, also on a board with no PyTorch."""

import configparser
import errno
import io
import json
import logging
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import filelock
import numpy as np
import onnx
import pytest
from clips import Oracle, coded, table, write_clip
from conftest import ODD_NAME
from playwright.sync_api import expect
from test_review import browser, open_tab, serve  # noqa: F401
from test_streams import camera, free_port

import pigzoo
from pigzoo.jobs.live_files import LiveFiles
from pigzoo.jobs.live_health import backlog, health_of, seen_after
from pigzoo.jobs.live_status import in_one_line
from pigzoo.jobs.results import RESULTS_LOCK
from pigzoo.jobs.reviewing.live import Live
from pigzoo.media.images import read_image
from pigzoo.messages import Console, status_line
from pigzoo.models.card import KEY, Card
from pigzoo.models.spec import Spec
from pigzoo.observation.health import Health
from pigzoo.observation.readers import Reading
from pigzoo.observation.records import Footage, FrameRecord, Recording, State
from pigzoo.synthetic import drawn

pytestmark = pytest.mark.usefixtures("no_figures")

ROOT = Path(__file__).parent.parent
FILES = LiveFiles(Path("out"))
FIGHTING = drawn.CLASSES.index("fighting")


def rewrite_status(**changes):
    FILES.status.write_text(json.dumps(json.loads(FILES.status.read_text()) | changes))


def test_the_page_follows_a_monitor_until_it_stops_or_is_killed(serve, open_tab):  # noqa: F811
    stop = threading.Event()

    def one_in_the_pen(_):
        if stop.is_set():
            raise KeyboardInterrupt
        return [[50, 200, 200, 300], [500, 200, 600, 300]], [FIGHTING] * 2

    options = {"out": "out", "every": 0.3, "hold": 0, "zones": {"pen": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}}
    with camera(120, picture_at=lambda now: coded(int(10 * now) % 60000 + 1)) as address, ThreadPoolExecutor() as pool:
        cameras = {ODD_NAME: address, "dead": f"http://127.0.0.1:{free_port()}/pen"}
        running = pool.submit(pigzoo.monitor, cameras, Oracle(one_in_the_pen), **options)
        try:
            while not FILES.status.exists() and not running.done():
                time.sleep(0.05)
            with filelock.FileLock(Path("out", RESULTS_LOCK)):  # as while the report is being written
                page = open_tab(serve("out")).page
                alive, dead = page.locator("#live article").first, page.locator("#live article").last
                expect(alive.locator("b")).to_have_text(ODD_NAME)
                expect(page.locator("#live .health")).to_have_text(["fine", "no frames"])
                expect(alive.locator(".facts")).to_contain_text("1 pig · lag")
                expect(alive.locator(".today")).to_contain_text("fighting 100 %")
                expect(alive.locator(".today")).to_contain_text("not audited")
                expect(page.locator("#alerts li").last).to_contain_text(ODD_NAME)
                expect(alive.locator("img")).not_to_have_attribute("src", alive.locator("img").get_attribute("src"))
                expect(page.locator("#live-warning")).to_be_hidden()
            alive.click()
            expect(dead).to_be_hidden()
            page.keyboard.press("Escape")
            expect(dead).to_contain_text("No picture yet")
        finally:
            stop.set()
        running.result()
    expect(page.locator("#live-warning")).to_contain_text("The monitor stopped at")
    expect(alive.locator(".health")).to_be_hidden()
    pixels = read_image(FILES.picture(1)).astype(int)
    is_coloured = np.ptp(pixels, axis=2) > 60
    assert is_coloured[55:65, 10:40].any() and not is_coloured[55:65, 100:120].any()

    rewrite_status(has_stopped=False, time=time.time() - 60)
    expect(page.locator("#live-warning")).to_contain_text("The monitor was killed")
    with filelock.FileLock(FILES.lock):
        assert Live(Path("out")).monitor() == "stalled"
        rewrite_status(time=time.time() - 10)
        assert Live(Path("out")).monitor() == "running"


def test_a_full_disk_is_named_once_and_the_monitor_goes_on(monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pigzoo.jobs.live_status.write_json", full)
    monkeypatch.setattr("pigzoo.jobs.live_pictures.write_bytes", full)
    with camera(10) as address:
        done = pigzoo.monitor({"a": address}, Oracle(lambda _: ([[0, 0, 9, 9]], [1])), out="out", every=0.2, duration=2)
    assert done.summary["observed_s"] > 0 and caplog.text.count("No space left") == 1


@pytest.mark.parametrize(
    ("frames", "skipped_ago", "committed_ago", "expected"),
    [
        ([(1, 0.2, 0.3)], 999, 0, "fine"),
        ([], 999, 0, "no frames"),
        ([(9, 0.2, 0.3)], 999, 0, "no frames"),
        ([(1, 0.2, None)], 999, 0, "blank"),
        ([(ago, 0.2, 0.0) for ago in range(51, 0, -2)], 999, 0, "fine"),
        ([(ago, 0.2, 0.0) for ago in range(71, 0, -2)], 999, 0, "frozen"),
        ([*((ago, 0.2, 0.0) for ago in range(71, 2, -2)), (1, 0.2, 0.3)], 999, 0, "fine"),
        ([(1, 0.2, 0.3)], 3, 0, "model behind"),
        ([(21, 20, 0.3)], 999, 0, "model behind"),
        ([(30, 0.2, 0.3)], 999, 29, "model behind"),
    ],
)
def test_health(frames, skipped_ago, committed_ago, expected, monkeypatch):
    """A frame is how long ago it was taken, its lag, and how much it changed. One with no change given is blank."""
    now = 1000.0
    began = datetime.fromtimestamp(0, UTC).isoformat()
    watch = Recording(1, Footage(claimed=now - committed_ago), "live", "a stream", began=began)
    seen = None
    for ago, lag, change in frames:
        boxed = now - ago + lag
        reading = Reading(watch, now - ago, coded(1), Health(False, False, change))
        record = FrameRecord(now - ago, 128, 80, State.BLANK if change is None else State.OBSERVED, change, b"")
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda boxed=boxed: boxed)
            seen = seen_after(seen, reading, record, boxed)
        assert seen.lag == pytest.approx(lag)
    assert health_of(seen, now - skipped_ago, backlog(seen, now, 5), now, 5) == expected


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_warning_goes_above_the_status_line_and_a_log_gets_no_status_line(is_terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(Console, "always", True)
    healths = {"a": "fine", "b\n": "frozen"} | dict.fromkeys("cdef", "no frames")
    cameras = [{"name": name, "health": health, "lag_s": 0.31} for name, health in healths.items()]
    with status_line() as show:
        show(in_one_line({"local_time": "2027-01-31 06:00:12", "cameras": cameras}))
        logging.getLogger("pigzoo").warning("ALERT")
        written = screen.getvalue()
    shown = []
    for row in written.split("\n"):
        text = ""
        for part in row.split("\r"):
            text = part + text[len(part) :]
        shown.append(text.rstrip())
    line = "06:00:12  1 of 6 cameras fine | lag 0.3 s | frozen: b | no frames: 4 cameras"
    assert shown == ["warning: ALERT", line if is_terminal else ""]


def test_a_board_needs_only_the_packages_that_the_docs_list():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    required = set(re.findall(r"^[\w-]+", setup["options"]["install_requires"], re.MULTILINE))
    listed = (ROOT / "docs/barn.md").read_text("utf-8").split("pip install onnxruntime")[1].split("```")[0]
    left_out = {"torch", "torchvision", "huggingface-hub", "openvino", "pycocotools"}
    assert set(re.findall(r"[\w-]+", listed)) == required - left_out
    Path("missing").mkdir()
    for package in (*left_out, "onnx"):
        Path("missing", package.replace("-", "_") + ".py").write_text("raise ImportError('not on the board')")

    scores = ", ".join(str(float(index == FIGHTING)) for index in range(len(drawn.CLASSES)))
    export = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18]>
        one_pig (float[1, 3, H, W] images) => (float[1, 1, 4] boxes, float[1, 1, {len(drawn.CLASSES)}] scores) {{
            boxes = Constant <value = float[1, 1, 4] {{100, 100, 300, 200}}> ()
            scores = Constant <value = float[1, 1, {len(drawn.CLASSES)}] {{{scores}}}> ()
        }}""")
    onnx.helper.set_model_props(export, {KEY: Card(Spec(), drawn.ETHOGRAM).to_json()})
    onnx.save(export, "pigs.onnx")
    write_clip("pen.mp4", range(3), first=1)
    code = """import sys, pigzoo.cli, pigzoo.web.server as page
pigzoo.cli.main(["monitor", "pen.mp4", "--weights", "pigs.onnx", "--out", "out"])
page.Review(page.ReviewOptions("out")).close()"""
    path = os.pathsep.join([str(Path("missing").resolve()), str(ROOT)])
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}, check=True)
    assert [row["behaviour"] for row in table("events")] == ["fighting"]
