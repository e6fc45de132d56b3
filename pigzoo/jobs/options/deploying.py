"""The options of the jobs that make trained models smaller, and put them to work."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from .shared import Data, Device, File, Flag, Inference, LabelFormat, Runnable, ScoreBy, Sources, Training, Weights


@dataclass
class PredictOptions(Inference):
    sources: Sources
    """Images, videos, or folders of them."""
    weights: Runnable | None = None
    """A checkpoint, an export or a zoo name. The default is epp_yolov8n, or for the teacher, dinov2_pig."""
    _: KW_ONLY
    out: File | None = None
    """The folder for the results. The default is a new one under runs."""
    conf: float | None = None
    """The confidence threshold. The default is the one stored with the weights."""
    images: bool = True
    """Write each image with its boxes drawn."""
    labels: LabelFormat | None = None
    """Also write the images and their boxes as a dataset, to correct in LabelImg or CVAT."""
    teacher: Flag = False
    """Use the teacher, which is slow, and much better on a new farm. It downloads DINOv2, once."""
    every: float = 0
    """Seconds between the frames taken from a video; 0 takes them all."""
    video: Flag = False
    """Write each video with its boxes drawn."""


@dataclass
class ScanOptions(Device):
    weights: Weights
    """A checkpoint or a zoo name."""
    data: Data
    """The dataset's folder, YAML or JSON."""
    _: KW_ONLY
    region: str | None = None
    """Sweep this one region over several widths, in place of an eighth off each."""
    hidden: Sequence[int] = ()
    """The widths to sweep."""


@dataclass
class PruneOptions(Training):
    weights: Weights
    """A checkpoint or a zoo name. It is never changed."""
    out: File | None = None
    """The checkpoint to write. The command line needs one."""
    _: KW_ONLY
    region: str | None = None
    """A C2f by name, such as neck_p5_bottom_up."""
    hidden: int | None = None
    """That region's new hidden width."""
    flops: float | None = None
    """The share of the FLOPs to keep, such as 0.8."""
    latency: float | None = None
    """Milliseconds a frame on this computer."""
    data: Data | None = None
    """Needed for a budget and for recovery. With it, batch norms and the threshold are measured again."""
    distil: Flag = False
    """Also learn from the unpruned model during recovery."""
    control: Flag = False
    """Train the unpruned model for as many more epochs, to tell what pruning does from what more training does."""


@dataclass
class ExportOptions:
    model: Weights
    """A checkpoint or a zoo name."""
    out: File | None = None
    """The file to write; for OpenVINO, an .xml file or a folder. The default follows the checkpoint's name."""
    _: KW_ONLY
    format: Literal["onnx", "openvino", "pt2"] | None = None
    """The default follows the suffix of `out`, or else is onnx."""
    int8: Flag = False
    """Quantise to 8 bits. Needs `data`."""
    data: Data | None = None
    """A dataset to calibrate on (train) and to score the export on (val)."""
    by: ScoreBy = "class"
    """How to score, as in `eval`."""
    max_loss: float = 0.05
    """Do not keep an export that loses more mAP50-95 than this."""


@dataclass
class ConvertOptions:
    file: File
    """The .pt file."""
    out: File
    """The checkpoint to write."""
