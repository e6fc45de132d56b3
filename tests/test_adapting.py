"""`pigzoo adapt`, with a small model in the teacher's place, so that it needs no download."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from clips import number_in, write_clip

import pigzoo
from pigzoo import Ethogram, PigzooError, boxes
from pigzoo.behaviour.zones import Zones
from pigzoo.data import sketches
from pigzoo.data.dataset import Dataset, Sample
from pigzoo.data.stills import gather, most_varied_first
from pigzoo.jobs.adapt import _drawings, _gather
from pigzoo.jobs.footage import footage_in
from pigzoo.media.images import read_image, write_jpeg
from pigzoo.training.adaptation import adaptation_mixture, adapted_classes, classes_meant
from pigzoo.training.augment import Augmentation, Item, compose

POSTURES = Ethogram.of(["lying", "standing"])
LEFT_HALF = {"pen": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}


def test_adapting_teaches_the_farm_and_claims_no_accuracy(trained, pens, cli):
    pigzoo.save(pigzoo.load(trained), "teacher.safetensors")
    Path("zones.yaml").write_text(json.dumps(LEFT_HALF))
    options = ("--weights", trained.best, "--teacher", "teacher.safetensors", "--zones", "zones.yaml")
    said = cli("adapt", pens / "images" / "train", *options, "--minutes", 0.2, "--out", "farm")

    model = pigzoo.load("farm/best.safetensors")
    assert pigzoo.evaluate(pens, model, by="pig").map50 > 0.5
    assert model.card.threshold == pigzoo.load(trained).card.threshold
    assert len(sketches.from_text(model.card.notes["trained_frames"])) > 0
    page = Path("farm/report.html").read_text("utf-8")
    assert page.count("<figcaption>Before") == page.count("<figcaption>After") > 0
    assert "map" not in (said.out + said.err + json.dumps([*model.card.notes, model.card.notes["adapted"]])).lower()

    kept = pigzoo.read_dataset("farm/dataset")
    for sample in kept.samples:
        assert (boxes.centres(sample.xyxy[~sample.crowd])[:, 0] <= sample.width / 2).all()
    assert not any(sample.checked for sample in kept.samples)
    assert "not accuracy" in cli("eval", "farm/dataset", "--weights", trained.best, status=1).err
    again = ("--corrected", "farm/dataset", "--out", "again")
    assert "pigzoo review" in cli("adapt", pens / "images" / "train", *again, status=1).err
    assert "not empty" in cli("adapt", pens / "images" / "train", *options, "--out", "farm", status=1).err


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([], {}, "at least one"),
        (["absent"], {}, "no such file"),
        (["rtsp://127.0.0.1/pen"], {}, "not a live stream"),
        (["same"], {"minutes": 0}, "more than 0"),
        (["same"], {}, "4 different frames, and the sources gave 1"),
        (["same"], {"zones": {"cameras": {"other": LEFT_HALF}}}, "Unknown camera"),
    ],
)
def test_what_cannot_be_adapted_to_is_refused(trained, sources, options, message):
    for number in range(5):
        write_jpeg(Path(f"same/{number}.jpg"), np.arange(64 * 64 * 3, dtype=np.uint8).reshape(64, 64, 3))
    with pytest.raises(PigzooError, match=message):
        pigzoo.adapt(sources, trained, teacher=trained, out="farm", **options)
    assert not Path("farm").exists()


def test_a_clip_with_one_key_frame_gives_enough_frames():
    write_clip("pen.mp4", np.arange(40) / 4, gop=100)
    stills = _gather(footage_in("pen.mp4", Path("out"), {}), 12, np.inf, [])
    assert len({still.name for still in stills}) >= 12


def test_a_folders_cameras_are_told_apart_by_the_zones_and_by_their_names():
    for path in ("pen1/a.mp4", "pen2/a.mp4", "pen2/b.mp4", "D01_1.mp4", "north/a.mp4", "northeast/a.mp4"):
        Path("trial", path).parent.mkdir(parents=True, exist_ok=True)
        Path("trial", path).touch()
    zones = Zones.of({"cameras": {"pen2": LEFT_HALF, "trial/D01": LEFT_HALF, "north": LEFT_HALF}})
    footage = footage_in("trial", Path("out"), zones.cameras)
    drawings = _drawings(footage, zones)
    assert {name: (len(files), bool(drawings[name].pen)) for name, files in footage.files.items()} == {
        "trial/pen1": (1, False),
        "trial/pen2": (2, True),
        "trial/D01": (1, True),
        "trial/north": (1, True),
        "trial/northeast": (1, False),
    }


def test_frames_come_from_every_camera_and_every_hour_and_bad_files_are_named():
    Path("north").mkdir()
    for hour in range(4):
        write_clip(f"north/{hour}.mp4", range(120), gop=5, b_frames=2, first=1000 * hour)
    Path("north/cut.mp4").write_bytes(Path("north/0.mp4").read_bytes()[:-2000])
    short = write_clip("south.ts", np.arange(40) / 4, gop=100, first=9000)
    failed = []
    stills = gather({"north": sorted(Path("north").iterdir()), "south": [Path(short)]}, 40, np.inf, failed)
    numbers = []
    for still in most_varied_first(stills, np.zeros((0, 576))):
        Path("still.jpg").write_bytes(still.jpeg)
        numbers.append(number_in(read_image(Path("still.jpg"))))
        if still.camera == "north":
            minutes, seconds = divmod(numbers[-1] % 1000, 60)
            assert still.name == f"{numbers[-1] // 1000}_00h{minutes:02}m{seconds:02}s000.jpg"
    assert {number // 1000 for number in numbers} == {0, 1, 2, 3, 9}
    assert len(set(numbers)) == len(numbers) > 30 and sum(number >= 9000 for number in numbers[:10]) == 5
    assert len(failed) == 1 and "cut.mp4" in failed[0]


@pytest.mark.parametrize(
    ("label", "student", "meant"),
    [
        ("lying", ["Lying", "standing"], ["Lying"]),
        ("lying", ["side_lying", "lying_idle", "standing_idle", "feeder"], ["side_lying", "lying_idle"]),
        ("standing", ["lying", "standing", "eating"], ["standing", "eating"]),
        ("standing", ["pig"], ["pig"]),
        ("pig", ["lying", "standing", "feeder"], ["lying", "standing"]),
        ("feeder", ["lying", "standing"], []),
    ],
)
def test_a_teachers_label_says_no_more_than_the_teacher_knows(label, student, meant):
    assert classes_meant(label, POSTURES, Ethogram.of(student)) == meant


def dataset_of(classes, *frames, val=False):
    samples = [
        Sample.of(
            Path(f"{classes}{number}.jpg"), 64, 64, np.tile(np.float32([0, 0, 9, 9]), (len(ids), 1)), np.array(ids)
        )
        for number, ids in enumerate(frames)
    ]
    samples = [replace(sample, model_labelled=val, checked=not val) for sample in samples]
    for sample in samples:
        sample.path.write_text(sample.path.name)
    return Dataset(Path(), "coco", classes, {"train": samples[val:], "val": samples[:1] if val else []})


def teacher_that_sees_all_pigs_stand():
    return SimpleNamespace(
        ethogram=POSTURES,
        classifier=True,
        label_classes=("lying", "standing", "pig"),
        name_pigs=lambda sample: replace(sample, class_id=np.ones_like(sample.class_id)),
    )


def taught(mixture, source):
    """For each box of a source's first frame, the classes that the loss lets it be."""
    allowed = np.concatenate([np.eye(len(mixture.ethogram), dtype=bool), mixture.coarse])
    names = np.array(mixture.ethogram.classes)
    return [names[allowed[label]].tolist() for label in mixture.sources[source].samples[0].class_id]


def test_corrected_frames_count_for_more_and_cost_no_postures():
    labelled = dataset_of(("lying", "standing", "pig"), *[[0, 1, 2]] * 5, val=True)
    corrected = [dataset_of(("Pigs",), [0]), dataset_of(("Lying", "eating"), [0, 1])]
    student = adapted_classes(POSTURES, corrected)
    mixture = adaptation_mixture(labelled, corrected, teacher_that_sees_all_pigs_stand(), student)
    assert mixture.ethogram.classes == ("lying", "standing", "eating")
    assert [source.weight for source in mixture.sources] == pytest.approx([4 / 12, 4 / 12, 4 / 12])
    assert taught(mixture, 0) == [["lying", "eating"], ["standing", "eating"], ["lying", "standing", "eating"]]
    assert taught(mixture, 1) == [["standing", "eating"]]
    assert taught(mixture, 2) == [["lying"], ["eating"]]


def test_footage_in_which_no_pig_lies_does_not_teach_that_none_ever_does(caplog):
    labelled = dataset_of(("lying", "standing", "pig"), *[[1, 1]] * 5, val=True)
    mixture = adaptation_mixture(labelled, [], teacher_that_sees_all_pigs_stand(), POSTURES)
    assert taught(mixture, 0) == [["lying", "standing"]] * 2 and "almost no lying pigs" in caplog.text


def test_training_on_boxes_that_only_say_pig_says_that_postures_are_lost(few_pens, cli):
    said = cli("train", few_pens, "--rename", "*=pig", "--epochs", 1, "--imgsz", 64).err
    assert "tell lying from standing, and this model will not" in said


def test_pigs_seen_from_the_side_are_never_turned_over():
    """The pig is wide, with a white back and a black belly."""
    pixels = np.full((128, 128, 3), 114, np.uint8)
    pixels[54:64, 34:94] = 255
    pixels[64:74, 34:94] = 0
    outline = np.float32([[34, 54], [94, 54], [94, 74], [34, 74]])
    sample = replace(Sample.of(Path(), 128, 128, boxes.around(outline[None]), np.array([0])), outlines=(outline,))
    item = Item(pixels, sample, upright=True)
    settings = Augmentation(mosaic=0, scale=0, shift=0, flip=1, turn=1, rotate=90, paste=1, brightness=0)
    pasted = 0
    for seed in range(10):
        scene = compose(item, lambda: item, lambda: item, (640, 640), settings, np.random.default_rng(seed))
        pasted += len(scene.xyxy) - 1
        left, top, right, bottom = scene.xyxy[-1].astype(int)
        middle = (top + bottom) // 2
        assert right - left > bottom - top
        assert scene.pixels[top:middle, left:right].mean() > scene.pixels[middle:bottom, left:right].mean() + 50
    assert pasted > 10
