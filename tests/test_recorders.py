"""Which recording is which, which camera, and when: as real recorders lay their files out."""

import os
import shutil
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from clips import Oracle, one_pig, table, write_clip
from hypothesis import given, settings
from hypothesis import strategies as st

import pigzoo
from pigzoo import PigzooError
from pigzoo.observation.names import read_name

pytestmark = pytest.mark.usefixtures("no_figures")

AT_SIX = "2027-01-31T06:15:30"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        # Hikvision
        ("ch01_20270131061530.mp4", AT_SIX),
        ("192.168.1.64_01_20270131061530123.mp4", AT_SIX),
        ("D01_20270131061530.mp4", AT_SIX),
        ("datadir0/hiv00012.mp4", None),
        # Dahua
        ("2027-01-31/001/dav/06/06.15.30-06.30.00[R][0@0][0].dav", AT_SIX),
        ("2027-01-31/0/dav/06/1/0/2129/06.15.30-07.00.02[M][0@0][0].dav", AT_SIX),
        ("NVR_ch1_main_20270131061530_20270131070000.dav", AT_SIX),
        # Reolink
        ("Mp4Record/2027-01-31/RecM01_20270131_061530_062029_6D28808_1A468F9.mp4", AT_SIX),
        ("Mp4Record/2027-01-31/RecM02_DST20270131_061530_062029_6732828_983366.mp4", AT_SIX),
        ("2027/01/31/Barn_01_20270131061530.mp4", AT_SIX),
        # Axis
        ("axis-ACCC8E123456/20270131/05/20270131_055900_1A2B/20270131_06/20270131_061530_9F3C.mkv", AT_SIX),
        # Frigate
        ("recordings/2027-01-31/06/pen1/15.30.mp4", f"{AT_SIX}+00:00"),
        # GoPro
        ("100GOPRO/GH010128.MP4", None),
        # SD cards
        ("record/20270131/06/15.mp4", "2027-01-31T06:15:00"),
        ("2027Y01M31D06H/15M30S.mp4", AT_SIX),
        ("2027Y01M31D06H/E115M30S60.mp4", AT_SIX),
        ("2027013114/15M30S_1801376130.mp4", f"{AT_SIX}+00:00"),
        ("20270131/record000/P270131_061530_062530.264", AT_SIX),
        ("20270131_061530_tp00001.mp4", AT_SIX),
        ("PRIVATE/AVCHD/BDMV/STREAM/00000.MTS", None),
        # People
        ("pen1_31-01-2027_06-15-30_06-16-00.mp4", AT_SIX),
        ("pen1_31-01-2027_06-15-00_06-16-00.mp4", "2027-01-31T06:15:00"),
        ("31-01-2027-06-15-00-01.mp4", "2027-01-31T06:15:00"),
        ("pen_1_02_2027_01_31_06_15_30.mp4", AT_SIX),
        ("31.01.2027 06.15.30.mp4", AT_SIX),
        ("2027-01-31 at 6.15.30 PM.mov", "2027-01-31T18:15:30"),
        ("2027-01-31 12.15.30 AM.mp4", "2027-01-31T00:15:30"),
        ("2027-01-31_06h15.mp4", "2027-01-31T06:15:00"),
        ("20270131T061530Z_20270131T070000Z.mp4", f"{AT_SIX}+00:00"),
        ("2027-01-31T06-15-30+0800.mp4", f"{AT_SIX}+08:00"),
        ("2027-01-31T06-15-30-0500.mp4", f"{AT_SIX}-05:00"),
        ("20270131-061530-0630.mp4", AT_SIX),
        ("cam_1801376130123.mp4", f"{AT_SIX}+00:00"),
        ("2027-01-31/01_061530.mp4", AT_SIX),
        ("exported 2027-03-01/2027-01-31/pen1/06-15-30.mp4", AT_SIX),
        ("2027/01/31/06/061530.mp4", AT_SIX),
        # What only looks like a time
        ("20270131_0001.mp4", None),
        ("20270131061530/part1.mp4", None),
        ("20279999000000.mp4", None),
        ("2027-01-31/pen1.mp4", None),
        ("061530.mp4", None),
    ],
)
def test_the_time_in_a_path(path, expected):
    read = read_name(f"/barn/{path}").time
    assert (read and read.isoformat()) == expected


FORMS = ["%Y%m%d%H%M%S", "x_%Y-%m-%d %H.%M.%S", "%Y/%m/%d/%H%M%S", "%d.%m.%Y_%H-%M-%S", "%Y-%m-%d %I.%M.%S %p"]


@given(st.datetimes(datetime(2010, 1, 1), datetime(2040, 1, 1)), st.sampled_from(FORMS))
def test_any_time_is_read_back_with_and_without_a_pattern(moment, form):
    moment = moment.replace(microsecond=0)
    path = f"/barn/{moment.strftime(form)}.mp4"
    assert read_name(path).time == read_name(path, form).time == moment


@given(st.datetimes(datetime(2010, 1, 1), datetime(2040, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d-%m-%Y", "%d_%m_%Y"]))
def test_an_end_time_in_the_name_changes_nothing(moment, date):
    end = moment + timedelta(minutes=5)
    assert read_name(f"/pen1_{moment:{date}_%H-%M-%S}_{end:%H-%M-%S}.mp4").time == moment.replace(microsecond=0)


@given(st.text("0123456789-_./ TZ+APMh", max_size=40))
def test_no_name_breaks_the_reader(text):
    assert read_name(f"/{text}.mp4").before is not None


def record(*paths, seconds=20, **metadata):
    """Each with pictures of its own."""
    for path in paths:
        record.count += 1
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_clip(path, [*np.arange(2 * seconds) / 2, seconds - 0.04], first=record.count % 300 * 200 + 1, **metadata)


record.count = 0


def watch(sources="in", out="out", **options):
    return pigzoo.monitor(sources, Oracle(lambda _: one_pig(1)), out=out, **{"timezone": "UTC"} | options)


def observed(done):
    return {name: round(camera["observed_s"]) for name, camera in done.summary["cameras"].items()}


@pytest.mark.parametrize(
    ("paths", "cameras"),
    [
        ([f"2027-01-{day}/001/dav/06/06.00.00-06.01.00[R][0@0][0].mp4" for day in (28, 29, 30)], {"in": 60}),
        ([f"2027-01-28/001/dav/06/06.0{n}.00-06.0{n}.20[{'RM'[n % 2]}][0@0][0].mp4" for n in range(4)], {"in": 80}),
        ([f"2027-01-28/00{n}/dav/06/06.00.00-06.01.00[R][0@0][0].mp4" for n in (1, 2)], {"in/001": 20, "in/002": 20}),
        ([f"2027-01-{day}/06/barn/00.00.mp4" for day in (28, 29)], {"in": 40}),
        ([f"2027-01-28/0{n}/{pen}/00.00.mp4" for n in (6, 7) for pen in "ab"], {"in/a": 40, "in/b": 40}),
        ([f"202701{day}/06/00.mp4" for day in (28, 29)], {"in": 40}),
        ([f"day{day}/STREAM/00000.mts" for day in (28, 29)], {"in": 40}),
        ([f"ch0{n}_20270131060000.mp4" for n in (1, 2)], {"in/ch01": 20, "in/ch02": 20}),
        ([f"D0{n}_2027013106{m}000.mp4" for n in (1, 2) for m in (0, 1)], {"in/D01": 40, "in/D02": 40}),
        ([f"NVR_0{n}_2027013106000{n}.mp4" for n in (1, 2)], {"in/NVR_01": 20, "in/NVR_02": 20}),
        ([f"RecM01_20270131_06{m}000_06{m}020_6D28808_1A46{m}F9.mp4" for m in range(3)], {"in": 60}),
        (
            [
                f"axis-A{n}/20270131/06/20270131_06{m}000_{n}{m}AB/20270131_06{m}000_{m}{n}.mkv"
                for n in "12"
                for m in "01"
            ],
            {"in/axis-A1": 40, "in/axis-A2": 40},
        ),
        ([f"week{w}/{pen}/2027010{w}060000.mp4" for w in (1, 8) for pen in "ns"], {"in/n": 40, "in/s": 40}),
        ([f"{'ns'[m % 2]}/2027013106{m}000.mp4" for m in range(4)], {"in/n": 40, "in/s": 40}),
        (["pen1/a.mp4", "pen2/a.mp4", "pen10/a.mp4"], {"in/pen1": 20, "in/pen2": 20, "in/pen10": 20}),
        ([f"20270131060000_part{n}.mp4" for n in (1, 2, 3)], {"in": 60}),
        (["20270131060000.mp4", "clip.mp4"], {"in": 20, "in/with no time": 20}),
    ],
)
def test_each_layout_gives_its_cameras_and_all_their_footage(paths, cameras):
    record(*(f"in/{path}" for path in paths))
    done = watch()
    assert observed(done) == pytest.approx(cameras, abs=2) and list(observed(done)) == list(cameras)
    assert not done.failed and sorted(row["file"] for row in table("recordings")) == sorted(paths)


def test_it_says_how_it_told_cameras_apart_and_how_it_read_the_first_and_last_file(caplog):
    record("in/n/20270131060000.mp4", "in/n/20270131070000.mp4", "in/s/20270131060000.mp4")
    watch()
    for text in (caplog.text, Path("out/report.html").read_text("utf-8")):
        assert "runs at the same time is told apart by its folder" in text
        assert "n/20270131070000.mp4 starts at 2027-01-31T07:00:00+00:00, by its name" in text
    assert caplog.text.count("is told apart by its folder") == 1


def test_a_named_source_is_one_camera_unless_its_footage_runs_at_once():
    record("in/pen1/20270131060000.mp4", "in/pen2/20270131070000.mp4")
    assert observed(watch("sows=in")) == {"sows": 40}
    record("in/pen2/20270131060000.mp4")
    assert observed(watch("sows=in")) == {"sows/pen1": 20, "sows/pen2": 40}


def test_the_hour_that_repeats_in_autumn_is_counted_twice_over():
    record("in/20271031021000.mp4", "in/20271031021001.mp4", "in/20271031030000.mp4")
    done = watch(timezone="Europe/Amsterdam")
    assert [(row["start"][11:19], row["utc_offset_h"]) for row in table("recordings")] == [
        ("02:10:00", "2.0"),
        ("02:10:01", "1.0"),
        ("03:00:00", "1.0"),
    ]
    assert observed(done) == {"in": 60} and not done.failed


def test_a_gopros_chapters_follow_each_other():
    record("in/GH010007.MP4", "in/GH020007.MP4", creation_time="2027-01-31T06:00:00Z")
    record("in/GH010008.MP4", creation_time="2027-01-31T07:00:00Z")
    watch()
    assert [row["start"][11:16] for row in table("recordings")] == ["06:00", "06:00", "07:00"]
    assert float(table("recordings")[1]["start_s"]) == pytest.approx(20, abs=0.6)
    pigzoo.analyse("out", metadata=False)
    assert [(row["file"][:8], row["start"]) for row in table("recordings")] == [
        ("GH010007", ""),
        ("GH020007", ""),
        ("GH010008", ""),
    ]


def test_the_time_of_an_export_is_not_taken_for_that_of_filming():
    for number in range(3):
        record(f"in/part{number}.mp4", creation_time=f"2027-02-03T14:00:0{2 * number}Z")
    (camera,) = watch().summary["cameras"].values()
    assert "offsets" in camera["times"] and camera["observed_s"] == pytest.approx(60, abs=2)
    (camera,) = pigzoo.analyse("out", start="2027-01-31T06:00").summary["cameras"].values()
    assert camera["start"].startswith("2027-01-31T06:00") and camera["observed_s"] == pytest.approx(60, abs=2)


def test_day_and_month_are_never_guessed():
    def first_day(done):
        return done.summary["cameras"]["in"]["start"][:10]

    record("in/01-02-2027_06-00-00.mp4", "in/03-02-2027_06-00-00.mp4")
    done = watch()
    assert first_day(done) == "offset 0:0" and "--time-pattern" in done.summary["notes"]["in"][0]
    assert first_day(pigzoo.analyse("out", time_pattern="%m-%d-%Y_%H-%M-%S")) == "2027-01-02"
    record("in/31-01-2027_06-00-00.mp4")
    assert first_day(watch(forget=["time-pattern"])) == "2027-01-31"
    with pytest.raises(PigzooError, match="needs %Y"):
        pigzoo.analyse("out", time_pattern="%H%M")


def test_a_recording_is_known_by_its_content(monkeypatch):
    record("in/rec001.mp4")
    watch()
    os.renames("in/rec001.mp4", "in/done/rec001.mp4")
    assert observed(watch()) == {"in": 20}
    record("in/done/rec001.mp4", seconds=30)
    assert observed(watch()) == pytest.approx({"in": 50}, abs=1)
    shutil.copy("in/done/rec001.mp4", "in/backup.mp4")
    done = watch()
    assert observed(done) == pytest.approx({"in": 50}, abs=1) and "backup.mp4: is a copy of" in done.failed[0]
    os.renames("in", "other disk/in")
    assert observed(watch("other disk/in")) == pytest.approx({"in": 50}, abs=1)


def test_a_file_that_was_still_being_written_goes_on_where_it_stopped():
    record("whole.ts", seconds=60)
    Path("in").mkdir()
    Path("in/now.ts").write_bytes(Path("whole.ts").read_bytes()[: 188 * 100])
    assert 5 < observed(watch())["in"] < 55
    shutil.copy("whole.ts", "in/now.ts")
    assert observed(watch()) == pytest.approx({"in": 60}, abs=1)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot change a process's time zone")
def test_a_folder_keeps_its_time_zone_when_the_computers_changes(monkeypatch):
    record("in/20270131060000.mp4")
    try:
        for zone in ("Asia/Tokyo", "UTC"):
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            done = watch(timezone=None)
            assert observed(done) == {"in": 20}
            assert done.summary["cameras"]["in"]["start"] == "2027-01-31T06:00:00+09:00"
    finally:
        monkeypatch.undo()
        time.tzset()


NAMINGS = [
    "%Y%m%d%H%M%S.mp4",
    "%Y-%m-%d/001/dav/%H/%H.%M.%S-00.00.00[R][0@0][0].mp4",
    "%Y-%m-%d/%H/barn/%M.%S.mp4",
    "%d.%m.%Y/%H-%M-%S.mkv",
    "clip{number}.mp4",
    "card{number}/STREAM/00000.mts",
]


@settings(max_examples=15)
@given(
    lengths=st.lists(st.integers(3, 25), min_size=1, max_size=5),
    naming=st.sampled_from(NAMINGS),
    pens=st.sampled_from([[""], ["north/", "south/"]]),
    rng=st.randoms(use_true_random=False),
)
def test_however_footage_is_cut_named_moved_or_added_its_observed_time_is_its_length(lengths, naming, pens, rng):
    root = Path(tempfile.mkdtemp(dir="."))
    files = []
    for pen in pens:
        moment = datetime(2027, 1, 31, 23, 59, 30)
        for number, length in enumerate(lengths):
            files.append((root / "in" / pen / moment.strftime(naming).format(number=number), length))
            moment += timedelta(seconds=length + rng.choice([0, 0, 600]))
    rng.shuffle(files)
    for number, (path, length) in enumerate(files, 1):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_clip(path, np.arange(25 * length) / 25, gop=25, first=1000 * number, preset="ultrafast")
        if number == len(files) or rng.random() < 0.4:
            done = watch(root / "in", root / "out")
            fate = rng.choice(["stays", "stays", "moves", "is deleted"])
            if fate == "moves":
                os.renames(path, root / "in" / "done" / f"moved {number}{path.suffix}")
            elif fate == "is deleted":
                path.unlink()
    assert done.summary["observed_s"] == pytest.approx(len(pens) * sum(lengths), abs=0.1 * len(files))
    assert not done.failed
