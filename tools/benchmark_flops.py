"""Parameters, FLOPs and latency of zoo models or checkpoints, beside the papers' figures."""

from typing import Literal

from cyclopts import App

from pigzoo.cli.running import run

app = App(name="benchmark_flops.py", help=__doc__)


@app.default
def benchmark(
    *models: str,
    imgsz: int = 640,
    classes: int | None = None,
    blocks: bool = False,
    latency: bool = False,
    format: Literal["table", "markdown", "csv", "json"] = "table",
) -> None:
    """Print the table.

    Args:
        models: Zoo names or checkpoints. With none, the whole zoo.
        imgsz: The side of the square input.
        classes: The number of classes. The default is each model's own.
        blocks: Add a row for each block.
        latency: Also time each model on this computer.
        format: How to print the table.
    """
    from pigzoo.jobs.complexity import complexity_table

    print(complexity_table(models, imgsz, classes, blocks, latency).render(format))


if __name__ == "__main__":
    run(app)
