"""The Ultralytics side of benchmark_speed.py, run in that package's own environment through its public API."""

import json
import os
import sys
import time
from typing import Any

import cv2
import torch
from ultralytics import YOLO


def keep_openvino_from_bfloat16() -> None:
    """With the CPU's instructions limited, OpenVINO would still choose it, and then fail."""
    import openvino

    compile_model = openvino.Core.compile_model

    def in_float32(core: Any, *arguments: Any, **options: Any) -> Any:
        core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        return compile_model(core, *arguments, **options)

    openvino.Core.compile_model = in_float32


def main(task: str, options: dict[str, Any]) -> None:
    threads, device = options.pop("threads"), options["device"]
    if "ONEDNN_MAX_CPU_ISA" in os.environ and "openvino" in options["weights"]:
        keep_openvino_from_bfloat16()
    model = YOLO(options.pop("weights"), task="detect")
    # On few cores it drops to one thread by itself, which would flatter the comparison.
    for event in ("on_train_start", "on_val_start", "on_predict_start"):
        model.add_callback(event, lambda _: torch.set_num_threads(threads))
    half = {"half": True} if device != "cpu" else {}
    if task == "frames":
        frames, times = [cv2.imread(path) for path in options.pop("files")], []
        for frame in frames * 4:
            start = time.perf_counter()
            model.predict(frame, verbose=False, **options, **half)[0].boxes.xyxy.cpu()
            times.append(time.perf_counter() - start)
        print(json.dumps(times[len(frames) :]))
    elif task == "stream":
        for _ in model.predict(stream=True, verbose=False, **options, **half):
            pass
    elif task == "boxes":
        rows = []
        for result in model.predict(stream=True, verbose=False, conf=0.001, **options, **half):
            for left, top, right, bottom, score, class_id in result.boxes.data.tolist():
                names = {"file_name": result.path, "category_name": result.names[int(class_id)]}
                rows.append({**names, "bbox": [left, top, right - left, bottom - top], "score": score})
        print(json.dumps(rows))
    elif task == "export":
        print(json.dumps(str(model.export(format="openvino", int8=True, **options))))
    elif task == "eval":
        model.val(**options, **half)
    else:
        recipe = {"nbs": 16, "optimizer": "AdamW", "lr0": 0.002, "momentum": 0.9, "warmup_bias_lr": 0, "seed": 42}
        model.train(pretrained=False, cache="ram", **recipe, **options)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
