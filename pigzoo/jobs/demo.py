"""`pigzoo demo`: the whole road on drawn pens."""

import logging
from itertools import count
from pathlib import Path

from ..reports.scores import class_table
from ..reports.tables import Table, percent
from ..synthetic import drawn, drawn_clip
from .evaluate import evaluate
from .monitor import monitor
from .options import takes
from .options.learning import DemoOptions
from .predict import predict
from .train import train

log = logging.getLogger(__name__)


@takes(DemoOptions)
def demo(options: DemoOptions) -> str:
    """Draw a dataset and a clip, train, evaluate, predict and monitor. Returns what to tell the user."""
    out = Path(options.out)
    if out.exists() and any(out.iterdir()):
        out = next(folder for n in count(2) if not (folder := out / f"again{n}").exists())
    log.info(f"Drawing pens in {out / 'data'}. They are drawings: no score here says anything about real pigs.")
    data = drawn.write_pens(out / "data", (600, 40, 60))
    settings = {"val_every": 4, "calm_epochs": 2, "scale": 0.2, "rotate": 5}
    run = train(data, out=out / "train", minutes=options.minutes, imgsz=320, set=settings)
    result = evaluate(data, run, split="test", out=out / "eval")
    predict(sorted((data / "images" / "test").iterdir())[:12], run, out=out / "predict")
    watched = monitor(drawn_clip.write_clip(out / "clip"), run, out=out / "monitor")
    (camera,) = watched.summary["cameras"].values()
    rows = [
        (name, percent(share), percent(camera["budget"]["behaviour"][name]))
        for name, share in drawn_clip.scripted_shares().items()
    ]
    budget = Table("Time budget of the drawn clip", ("Behaviour", "Script (%)", "Monitored (%)"), rows)
    places = {"Boxes": "predict/annotated", "Scores": "eval/report.html", "Monitoring": "monitor/report.html"}
    where = "\n".join(f"  {name:11}{out / place}" for name, place in places.items())
    return f"{class_table(result).text()}\n\n{budget.text()}\n\nAll of this is on drawn data. Have a look:\n{where}"
