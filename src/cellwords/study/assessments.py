"""What the pathologist enters for a case, and the Nottingham grade that follows."""

import datetime
import json
import re
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from cellwords.batch.ledger import short_digest
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import write_text
from cellwords.settings import Settings

CASES_FOLDER = "cases"
VERSION = 1
_HIGHEST_TOTALS = 5, 7  # of grades 1 and 2
_LONGEST_FILE_NAME = 60


class CaseAssessment(Settings):
    """The parts of a case's report that a pathologist judges by eye.

    Parameters
    ----------
    tubules, pleomorphism : {1, 2, 3}, optional
        The Nottingham scores that, with the mitotic score, give the grade.
    her2 : {"0", "1+", "2+", "3+"}, optional
        The HER2 score.
    er_control : {"positive", "negative", "absent"}, optional
        How the normal epithelium of the ER slide is stained, or that it has none.
    comment : str, optional
        Free text.
    """

    tubules: Literal[1, 2, 3] | None = Field(
        default=None, description="Tubule formation: 1 is over 75% of the tumour, 2 is 10 to 75%, and 3 is less."
    )
    pleomorphism: Literal[1, 2, 3] | None = Field(
        default=None, description="Nuclear pleomorphism: 1 is slight, 2 is moderate, and 3 is marked."
    )
    her2: Literal["0", "1+", "2+", "3+"] | None = Field(default=None, description="The HER2 score.")
    er_control: Literal["positive", "negative", "absent"] | None = Field(
        default=None, description="ER's internal control: whether normal epithelium is stained, or is absent."
    )
    comment: str = Field(default="", description="Free text for the case's report.")


class DatedAssessment(NamedTuple):
    assessment: CaseAssessment
    date: str


def nottingham_grade(total: int) -> int:
    """From the sum of the tubule, pleomorphism and mitotic scores."""
    return 1 + sum(total > highest for highest in _HIGHEST_TOTALS)


def file_stem(case: str) -> str:
    """A name for a case's files that is safe on any system, and that no other case has."""
    safe = re.sub(r"[^\w -]+", "_", case)[:_LONGEST_FILE_NAME]
    return case if safe == case else f"{safe}-{short_digest(case)}"


def read_assessment(folder: Path, case: str) -> DatedAssessment | None:
    """`folder` is an observer's, or the study's own."""
    path = _path(folder, case)
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        if record["version"] > VERSION:
            raise ValueError("it was saved by a newer version of napari-cellwords")
        if record["case"] != case:
            raise ValueError(f"it is about the case {record['case']}")
        return DatedAssessment(CaseAssessment(**record["assessment"]), record["date"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CellwordsError(f"{path} cannot be read: {error}") from error


def write_assessment(folder: Path, case: str, assessment: CaseAssessment) -> None:
    today = datetime.date.today().isoformat()
    record = {"version": VERSION, "case": case, "date": today, "assessment": assessment.model_dump()}
    write_text(_path(folder, case), json.dumps(record, indent=1))


def _path(folder: Path, case: str) -> Path:
    return folder / CASES_FOLDER / f"{file_stem(case)}.json"
