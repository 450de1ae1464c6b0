"""How long a study of many slides takes to list and to collect.

Usage: python -m benchmarks.study [SLIDES]

Times are seconds of processor time.
"""

import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import shapely

import cellwords as cw
from benchmarks.measuring import print_row, processor_seconds
from cellwords.batch.analysing import AnalysisJob
from cellwords.batch.cohort import Task, run_cohort
from cellwords.batch.jobs import Outputs, Place
from cellwords.formats.listing import SlideFile
from cellwords.ihc.description import IHC
from cellwords.progress import Progress
from cellwords.records import Record


@dataclass(frozen=True, kw_only=True)
class CopyingJob(AnalysisJob):
    """Gives every slide one stored result, so that only the study's own work is timed."""

    stored: Path
    summary: Record

    def run(self, file: SlideFile, place: Place, progress: Progress) -> tuple[Record, Outputs]:
        def copy(path: Path) -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.stored, path)

        return self.summary | {"report": ""}, {f"{place.name}.nuclei.cwresult": copy}


def time_study(folder: Path, slides: int) -> None:
    """Each slide is a case with two regions, and has a finished review."""
    halves = [cw.Region(shapely.box(left, 0, left + 150, 300), class_name="Tumor") for left in (0, 150)]
    result = cw.score_ihc(cw.samples.synthetic_ihc((300, 300)).image, 0.5, "ki67", regions=cw.Regions.choose(halves))
    result.save(folder / "one.cwresult")
    review = cw.Review.open(folder / "one.cwresult")
    review.sign_off()
    review.flush()

    job = CopyingJob(
        analysis=IHC,
        model=IHC.model.of(None),
        settings=result.settings,
        stored=folder / "one.cwresult",
        summary=result.summary,
    )
    out, tasks = folder / "results", []
    for number in range(slides):
        (path := folder / f"slide {number}.png").touch()
        tasks.append(Task(SlideFile.of(path), job, f"case {number}", "ki67"))
    run_cohort(tasks, out)
    for task in tasks:
        shutil.copy(review.path, out / f"{task.file.name}.nuclei.cwreview")

    study = cw.Study(out)
    print_row(f"A study of {slides:,} slides", "Seconds", header=True)
    print_row("The worklist, the first time", processor_seconds(study.worklist))
    print_row("The worklist again", processor_seconds(study.worklist))
    print_row("One case's figures", processor_seconds(partial(study.case_row, "case 0")))
    print_row("`collect`", processor_seconds(cw.Study(out).collect))
    print_row("A rerun that skips every slide", processor_seconds(partial(run_cohort, tasks, out)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_study(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 2000)
