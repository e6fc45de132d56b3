"""DINOv2 as a backbone, the classifier on its crops, and the teacher that joins the two."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import lively
from hypothesis import given
from hypothesis import strategies as st

import pigzoo
from pigzoo import PigzooError, boxes
from pigzoo.data.classes import relabel
from pigzoo.data.dataset import Sample
from pigzoo.inference.classifier import balancing_weights
from pigzoo.inference.crops import square_crop
from pigzoo.inference.postprocess import Candidates
from pigzoo.inference.teacher import LOOKS, merge_looks
from pigzoo.layers.vit import VisionTransformer, attend
from pigzoo.models import dinov2_weights
from pigzoo.models.complexity import complexity
from pigzoo.synthetic import drawn


def test_the_transformer_gives_what_its_publishers_model_gives(dinov2):
    """The expected values are those of `transformers.Dinov2Model` on the same picture."""
    image = (torch.arange(3 * 56 * 84).view(1, 3, 56, 84) * 0.37).sin() / 2 + 0.5
    (tokens,) = VisionTransformer(dinov2_weights.published_tensors())(image)
    expected = [[-0.4168, 1.1692, 1.5916], [-0.2537, 4.5167, 1.5891], [0.0101, 2.0090, 1.6979]]
    torch.testing.assert_close(tokens[0, ::12, :3], torch.tensor(expected), atol=2e-3, rtol=0)


def test_plain_attention_equals_pytorchs():
    query, key, value = torch.randn(3, 2, 6, 50, 64)
    plain = attend(query.bfloat16(), key.bfloat16(), value.bfloat16())
    torch.testing.assert_close(plain.float(), attend(query, key, value), atol=0.03, rtol=0)


def test_the_teacher_trains_on_a_users_classes_and_stores_only_what_it_learnt(dinov2, few_pens):
    run = pigzoo.train(few_pens, "dinov2_pig", out="run", epochs=2, imgsz=64, batch=5, device="cpu")
    model = pigzoo.load(run)
    assert tuple(model.classes) == drawn.CLASSES and run.best.stat().st_size < 20e6
    published = dinov2_weights.published_tensors()["encoder.layer.11.mlp.fc1.weight"]
    assert torch.equal(model.backbone.transformer.blocks[11].expand.weight, published)
    assert pigzoo.Teacher(run).classifier is None


def test_fusing_keeps_what_the_adapters_learnt(dinov2):
    model = pigzoo.build("dinov2_pig")
    for name, parameter in model.named_parameters():
        if "adapter.up" in name:
            torch.nn.init.normal_(parameter, std=0.05)
    images = torch.rand(1, 3, 64, 96)
    before = lively(model)(images)
    torch.testing.assert_close(model.fuse()(images), before, atol=0.01, rtol=1e-3)
    assert not any("adapter" in name for name in model.state_dict())


def test_the_teachers_size_includes_dinov2(dinov2):
    counts = complexity(pigzoo.build("dinov2_pig"), 64)
    assert 25e6 < counts.parameters < 26e6 and counts.gflops > 2 * 17 * 21e6 / 1e9


def test_dinov2_comes_from_a_named_folder_and_is_checked(dinov2, monkeypatch):
    Path("brought").mkdir()
    shutil.copy(dinov2_weights.on_this_computer(), "brought/model.safetensors")
    monkeypatch.setattr(dinov2_weights, "download", lambda: pytest.fail("it used the network"))
    monkeypatch.setenv("PIGZOO_DINOV2", '"brought"')
    assert "layernorm.weight" in dinov2_weights.published_tensors()
    Path("brought/model.safetensors").write_text("<html>Sign in</html>")
    with pytest.raises(PigzooError, match="is damaged"):
        dinov2_weights.published_tensors()
    monkeypatch.setenv("PIGZOO_DINOV2", "elsewhere")
    with pytest.raises(PigzooError, match=r"holds no model\.safetensors"):
        dinov2_weights.published_tensors()


def test_offline_the_error_says_which_file_to_bring(monkeypatch, cli, few_pens):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(dinov2_weights, "on_this_computer", lambda: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    said = cli("train", few_pens, "--model", "dinov2_pig", "--init", "none", status=1).err
    assert "Downloading DINOv2" in said and dinov2_weights.ADDRESS in said and "PIGZOO_DINOV2" in said
    assert "Downloading" not in cli("models").err


def test_a_classifier_learns_new_classes_from_a_few_examples(dinov2):
    classes = ("side_lying", "standing_idle")
    pens = pigzoo.read_dataset(drawn.write_pens(Path("pens"), (2, 2), classes=drawn.CLASSES))
    wanted = [name if name in classes else None for name in pens.classes]
    pens = relabel(pens, wanted, classes)
    classifier = pigzoo.Classifier.load(pigzoo.Classifier.fit(pens).save("mine.safetensors"))
    assert classifier.classes == classes
    for sample in pens.splits["val"]:
        assert classifier(sample.path, sample.xyxy).argmax(1).tolist() == sample.class_id.tolist()
    assert classifier(sample.path, []).shape == (0, 2)


def test_other_files_are_not_taken_for_a_classifier():
    with pytest.raises(PigzooError, match="not a whole pigzoo classifier"):
        pigzoo.Classifier.load(pigzoo.save(pigzoo.build("yolov8n"), "model.safetensors"))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1))
def test_every_class_weighs_the_same_and_within_it_every_source(examples):
    labels, sources = np.array(examples).T
    weights = balancing_weights(labels, sources)
    for label, source in examples:
        share = 1 / len(set(labels)) / len(set(sources[labels == label]))
        assert weights[(labels == label) & (sources == source)].sum() == pytest.approx(share)


def test_a_crop_is_centred_on_its_box_and_grey_outside_the_picture():
    picture = np.zeros((100, 100, 3), np.uint8)
    picture[0:20, 30:80] = 255
    crop = square_crop(picture, np.array([30.0, 0, 80, 20]), side=60)[..., 0]
    assert (crop[20:40, 5:55] == 255).all() and (crop[:20] == 114).all() and (crop[40:] == 0).all()


@given(st.lists(st.integers(0, 100), min_size=4, max_size=4))
def test_mirroring_twice_changes_nothing(corners):
    box = boxes.around(np.array(corners, float).reshape(1, 2, 2))
    assert boxes.area(boxes.mirror(box, 100)) == boxes.area(box)
    assert np.array_equal(boxes.mirror(boxes.mirror(box, 100), 100), box)


def test_looks_are_averaged_among_those_that_have_a_say_on_a_pig_of_that_size():
    def seen(*rows):
        return Candidates(np.float32(rows)[:, :4], np.float32(rows)[:, 4:], (400, 300))

    distant = seen([0, 0, 100, 100, 0.99], [0, 120, 380, 280, 0.8])
    plain = seen([0, 0, 100, 100, 0.9], [200, 0, 300, 100, 0.6])
    close = seen([12, 0, 112, 100, 0.3], [0, 100, 400, 300, 0.1])
    merged = merge_looks(dict(zip(LOOKS, (distant, plain, close), strict=True)), np.array([0]))
    np.testing.assert_allclose(merged.xyxy, [[3, 0, 103, 100], [0, 120, 380, 280], [200, 0, 300, 100]], atol=1e-4)
    np.testing.assert_allclose(merged.scores, [[0.6], [0.8], [0.3]], atol=1e-6)


def test_the_teacher_adds_only_the_pigs_that_have_no_box(trained, pens):
    teacher = pigzoo.Teacher(trained, conf=0.3)
    sample = pigzoo.read_dataset(pens).splits["val"][0]
    everything = teacher.add_boxes(Sample.unlabelled(sample.path, sample.width, sample.height))
    sure = everything.xyxy[~everything.crowd]
    assert len(sure) > 1 and (boxes.iou(sure, sample.xyxy).max(1) > 0.5).mean() > 0.7
    first_only = Sample.of(sample.path, sample.width, sample.height, everything.xyxy[:1], everything.class_id[:1])
    completed = teacher.add_boxes(first_only)
    assert 1 < len(completed.xyxy) <= len(everything.xyxy)
    assert (boxes.iou(completed.xyxy[1:], first_only.xyxy) < 0.4).all()
