"""A whole command on real slides, beside an earlier release of it in the same run."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import inputs
from benchmarks.measuring import print_row
from benchmarks.slides import measure, write_slide


def main(
    job: Annotated[str, typer.Argument(help="Such as 'score --marker ki67'.")],
    slides: list[Path],
    earlier: Annotated[Path, typer.Option(help="A checkout of the earlier release.")],
) -> None:
    words, then = shlex.split(job), os.environ | {"PYTHONPATH": str(earlier / "src")}
    with tempfile.TemporaryDirectory() as folder:  # so that neither release is timed while it compiles
        small = Path(folder) / "small.ome.tif"
        write_slide(small, inputs.field("he" if words[0] == "detect" else "ihc", None), gigapixels=0.017, tissue=1)
        for environment in (then, None):
            measure(words, small, 2, environment)

    print_row("Job", "Earlier, 2 cores", "Now, 2 cores", "Ratio", "Now, 1 core", header=True)
    for slide in slides:
        runs = measure(words, slide, 2, then), measure(words, slide, 2), measure(words, slide, 1)
        before, now, alone = (f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in runs)
        print_row(f"`{job}` {slide.stem}", before, now, f"{runs[0][0] / runs[1][0]:.1f}×", alone)


if __name__ == "__main__":
    typer.run(main)
