import csv
import pickle
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from conftest import lively
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pigzoo
from pigzoo import Ethogram, PigzooError, Predictor, boxes, hardware
from pigzoo.inference.postprocess import Candidates, nms_per_class, nms_per_pig
from pigzoo.inference.preprocess import letterbox
from pigzoo.jobs import export as exporting
from pigzoo.models import shipped
from pigzoo.runtimes import openvino
from pigzoo.synthetic import drawn

ROOT = Path(__file__).parent.parent


@pytest.fixture
def picture():
    return drawn.draw(*drawn.random_scene(np.random.default_rng(5)))[0]


def assert_same(a, b, pixels=0.01):
    assert len(a) == len(b) > 0 and a.class_id.tolist() == b.class_id.tolist()
    np.testing.assert_allclose(a.xyxy, b.xyxy, atol=pixels)


@given(st.integers(20, 900), st.integers(20, 900))
def test_a_letterbox_leads_back_to_the_images_own_corners(width, height):
    boxed = letterbox(np.zeros((height, width, 3), np.uint8), 160)
    rows, columns = np.nonzero(boxed.pixels[..., 0] == 0)
    assert max(boxed.pixels.shape) == 160 and not np.any(np.array(boxed.pixels.shape[:2]) % 32)
    content = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], np.float32)
    np.testing.assert_allclose(boxed.restore(content), [[0, 0, width, height]], atol=0.01)


def test_every_kind_of_image_gives_the_same_boxes(trained, picture):
    predictor = Predictor(trained, precision="float32", conf=0.1)
    cv2.imwrite("a.png", picture)
    tensor = torch.from_numpy(picture[..., ::-1].copy()).permute(2, 0, 1)
    kinds = ["a.png", Path("a.png"), Image.open("a.png"), tensor, tensor / 255, picture[:200], picture] * 3
    for kind, found in zip(kinds, predictor(kinds), strict=True):
        assert_same(found, predictor(kind if getattr(kind, "shape", (0,))[0] == 200 else picture))
    assert_same(predictor(tensor[None])[0], predictor(picture))
    assert predictor([]) == [] and len(Predictor(trained, conf=1)(picture)) == 0
    assert Predictor(trained).conf == pigzoo.load(trained).card.threshold
    for bad in (tensor.permute(1, 2, 0), tensor.float(), picture[:0], 5):
        with pytest.raises(PigzooError):
            predictor(bad)


@pytest.mark.parametrize("name", ["epp_yolov8n", "dm_gd_yolo"])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.9])
def test_the_fast_path_equals_the_plain_module(name, share):
    model, pixels = lively(pigzoo.build(name)), np.random.default_rng(0).integers(0, 255, (2, 96, 160, 3), np.uint8)
    for branch in model.head.classify:
        branch[2].bias.data.zero_()
    with torch.no_grad():
        xyxy, scores = model(hardware.to_input(torch.from_numpy(pixels), torch.device("cpu")))
    floor = float(scores.amax(2).quantile(1 - share))
    fast = Predictor(model, device="cpu", precision="float32").runtime(pixels, floor)
    for (ours, our_scores), theirs, their_scores in zip(fast, xyxy, scores, strict=True):
        np.testing.assert_allclose(ours[our_scores.max(1) > floor], theirs[their_scores.amax(1) > floor], atol=0.02)
    assert not model.fused


def test_one_behaviour_a_pig():
    ethogram = Ethogram.of(["lying", "standing", "feeder", "mounting"])
    xyxy = np.array([[0, 0, 50, 50], [1, 1, 50, 50], [0, 0, 50, 51], [20, 0, 70, 50]], np.float32)
    found = Candidates(xyxy, np.diag([0.9, 0.8, 0.7, 0.6]).astype(np.float32), (99, 99))
    assert nms_per_pig(found, ethogram, 0.25).names == ["lying", "feeder", "mounting"]
    assert nms_per_class(found, ethogram).names == list(ethogram.classes)


def test_predict_writes_tables_pictures_and_labels_and_survives_a_bad_file(cli, trained, picture):
    for folder in ("in/a", "in/b"):
        Path(folder).mkdir(parents=True)
        cv2.imwrite(f"{folder}/x.png", picture)
    Path("in/bad.jpg").write_text("no")
    assert (
        "bad.jpg" in cli("predict", "in", "--weights", trained.best, "--out", "in/out", "--labels", "voc", status=1).err
    )
    rows = list(csv.DictReader(Path("in/out/detections.csv").read_text().splitlines()))
    assert {row["file"] for row in rows} == {"in/a/x.png", "in/b/x.png"}
    assert sorted(path.name for path in Path("in/out/annotated").iterdir()) == ["a_x.jpg", "b_x.jpg"]
    assert pigzoo.check("in/out/dataset").splits["train"].boxes == len(rows)
    assert "not empty" in cli("predict", "in/a", "--out", "in/out", "--labels", "voc", status=1).err
    assert pigzoo.predict(["in", "in/*/x.png"], trained, out="in/out").frames == 2


@pytest.mark.parametrize("name", ["epp_yolov8n", "yolov8n", "dm_gd_yolo"])
def test_shipped_weights(name, monkeypatch):
    model = pigzoo.build(name, pretrained=True)
    assert (model.classes, model.spec) == (["lying", "standing"], pigzoo.build(name).spec)
    with pytest.raises(PigzooError, match="know only lying, standing"):
        pigzoo.build(name, "epp", pretrained=True)
    monkeypatch.setattr(shipped, "read_json", lambda _: {name: {"sha256": "0"}})
    with pytest.raises(PigzooError, match="SHA-256"):
        Predictor(name)


@pytest.mark.parametrize("kind", ["onnx", "openvino", "pt2"])
def test_an_export_carries_its_card_and_gives_the_same_boxes(kind, trained, picture):
    exported, source = (
        Predictor(pigzoo.export(trained, "out", format=kind), precision="float32"),
        Predictor(trained, precision="float32"),
    )
    exported = pickle.loads(pickle.dumps(exported))
    assert exported.card == source.card
    pictures = [picture, picture[:, :300], picture[:200]] * 6
    for ours, theirs in zip(exported(pictures), source(pictures), strict=True):
        assert ours.names == theirs.names
        np.testing.assert_allclose(ours.xyxy, theirs.xyxy, atol=0.1)
    assert len(source(picture))
    if kind == "onnx":
        shutil.rmtree(".pigzoo")  # As an early version left it, the export is known by its card.
        Path("out.onnx").rename("best.onnx")
        with pytest.raises(PigzooError, match=r"best\.onnx is there already"):
            pigzoo.export(pigzoo.save(pigzoo.build("yolov8n"), "best.safetensors"))
        assert exporting._is_early_export(Path("best.onnx"), pigzoo.load(trained))
        Path("best.onnx").rename("pigs.onnx")
        cv2.imwrite("frame.jpg", picture)
        example = (ROOT / "docs/deploying.md").read_text("utf-8").split("```python")[-1].split("```")[0]
        exec(example, scope := {})
        best = source("frame.jpg")[0]
        assert boxes.iou(best.xyxy, scope["boxes"][scope["kept"]]).max() > 0.9
    if kind == "openvino":
        code = "import sys, pigzoo.cli; pigzoo.cli.main(['predict', 'a.png', '--weights', 'out'])"
        code += "; assert 'torch' not in sys.modules"
        cv2.imwrite("a.png", picture)
        subprocess.run([sys.executable, "-c", code], check=True)


def test_deformable_and_transformer_blocks_export():
    done = pigzoo.export(lively(pigzoo.build("dm_gd_yolo", hidden={"backbone_p4": 48})), "model.xml")
    assert done.box_error < 0.5 and Path("model.bin").exists()
    kept = Counter()
    for operator in openvino._read(Path("model.xml")).get_ops():
        if re.fullmatch(openvino.KEPT_IN_FLOAT, operator.get_friendly_name()):
            kept[operator.get_type_name()] += 1
    # The convolutions of the offsets and of both kinds of attention, and the products in the two transformer blocks.
    assert (kept["Convolution"], kept["MatMul"]) == (44, 4)


def test_int8_reports_its_cost(cli, trained, few_pens):
    out = cli("export", trained.best, "--int8", "--data", few_pens, "--out", "int8.xml", "--max-loss", 0.1).out
    assert "it costs" in out and Path("int8.bin").stat().st_size < 4e6
    assert cli("eval", few_pens, "--weights", "int8.xml", "--by", "pig", "--json").json()["map50"] > 0.4
    assert "--data" in cli("export", trained.best, "--int8", status=1).err


def test_an_export_that_disagrees_is_not_kept(trained, monkeypatch):
    other = lively(pigzoo.build("yolov8n", drawn.CLASSES))
    monkeypatch.setattr(openvino, "_to_openvino", lambda _, real=openvino._to_openvino: real(other))
    with pytest.raises(PigzooError, match="not kept"):
        pigzoo.export(trained, "model.xml")
    assert not list(Path().iterdir())


def test_a_missing_extra_gives_its_install_command(trained, monkeypatch):
    monkeypatch.setattr("pigzoo.extras.find_spec", lambda _: None)
    with pytest.raises(PigzooError, match="pip install onnx"):
        Predictor(trained, runtime="onnx")


def test_explain_lights_up_its_instance(trained, picture):
    result = pigzoo.explain(picture, [trained, trained], out="cam.png")
    left, top, right, bottom = result.box.astype(int)
    assert result.maps[0].shape == picture.shape[:2] and Path("cam.pdf").exists()
    assert result.maps[0][top:bottom, left:right].mean() > 1.5 * result.maps[0].mean()


def test_help_imports_nothing_heavy():
    code = (
        "import sys, pigzoo.cli; pigzoo.cli.main(['train', '--help']); assert not {'torch', 'numpy'} & set(sys.modules)"
    )
    assert (
        "--epochs"
        in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, encoding="utf-8").stdout
    )
