"""A case: one patient's slides, what the pathologist has entered, and the figures that follow."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from cellwords.analyses import all_analyses
from cellwords.records import Record
from cellwords.study.assessments import CaseAssessment, DatedAssessment, nottingham_grade
from cellwords.study.figures import (
    FAILED,
    IN_REVIEW,
    REVIEWED,
    TO_REVIEW,
    SlideFigures,
    agreed,
    final_say,
    is_sound,
    observer_names,
)

_UNINTERPRETABLE = "ER's internal control is not stained, so the ER result cannot be trusted, and is left out."


@dataclass(frozen=True)
class Case:
    name: str
    slides: list[SlideFigures]
    assessments: dict[str, DatedAssessment]  # by observer

    @cached_property
    def assessment(self) -> CaseAssessment:
        """What the observers agree on, with all of their comments."""
        opinions = [entry.assessment.model_dump() for entry in final_say(self.assessments).values()]
        if not opinions:
            return CaseAssessment()
        comments = dict.fromkeys(filter(None, [opinion.pop("comment") for opinion in opinions]))
        return CaseAssessment(**agreed(opinions)).updated(comment="\n".join(comments))

    @property
    def status(self) -> str:
        statuses = {slide.status for slide in self.slides}
        if FAILED in statuses:
            return FAILED
        return statuses.pop() if statuses in ({REVIEWED}, {TO_REVIEW}) else IN_REVIEW

    @cached_property
    def row(self) -> Record:
        """The case's row of cases.csv."""
        figures: Record = {}
        details: Record = {}
        notes = [f"{slide.record.name}: {note}" for slide in self.slides for note in slide.notes]
        for stain, columns in self._columns.items():
            slide, note = self._slide_for(stain, columns)
            notes += filter(None, [note, slide and slide.final.get("comment")])
            given = slide.final if slide and is_sound(slide.final) else {}
            figures |= {name: given.get(column) for name, column in columns.items()}
            if stain in self._by_stain:
                details[f"{stain}_slide"] = slide.record.name if slide else None
                details[f"{stain}_status"] = slide.status if slide else None
                details |= slide.apart(columns) if slide else {}
        if len({entry.assessment.updated(comment="") for entry in final_say(self.assessments).values()}) > 1:
            notes.append("The observers' entries for the case differ, and those that differ are left out.")

        reviewers = [*(name for slide in self.slides for name in slide.reviewers), *final_say(self.assessments)]
        dates = [*(slide.date for slide in self.slides), *(entry.date for entry in self.assessments.values())]
        return {
            "case": self.name,
            "status": self.status,
            "slides": len(self.slides),
            **self._grade(figures["nottingham_score"]),
            **figures,
            "her2": self.assessment.her2,
            "er_control": self.assessment.er_control,
            "comment": self.assessment.comment,
            "reviewed_by": observer_names(reviewers),
            "review_date": max(dates, default=""),
            "notes": " ".join(notes),
            **details,
        }

    def headlines(self) -> list[tuple[str, str]]:
        """The grade and each stain's figures, as pairs of a name and a text."""
        row = self.row
        parts = {"tubules": row["tubules"], "pleomorphism": row["pleomorphism"], "mitoses": row["nottingham_score"]}
        scores = ", ".join(f"{name} {score or '?'}" for name, score in parts.items())
        lines = [("Nottingham grade", f"{row['nottingham_grade'] or 'not given'} ({scores})")]
        for columns in self._columns.values():
            lines += [(_as_words(name), _as_text(row[name])) for name in columns if row[name] is not None]
        entered = {"HER2": row["her2"], "ER internal control": row["er_control"]}
        return lines + [(name, value) for name, value in entered.items() if value]

    def _grade(self, mitotic_score: int | None) -> dict[str, int | None]:
        tubules, pleomorphism = self.assessment.tubules, self.assessment.pleomorphism
        total = tubules + pleomorphism + mitotic_score if tubules and pleomorphism and mitotic_score else None
        return {
            "nottingham_grade": nottingham_grade(total) if total else None,
            "nottingham_total": total,
            "tubules": tubules,
            "pleomorphism": pleomorphism,
        }

    @cached_property
    def _by_stain(self) -> dict[str, list[SlideFigures]]:
        groups = defaultdict(list)
        for slide in self.slides:
            groups[slide.record.stain].append(slide)
        return dict(groups)

    @cached_property
    def _columns(self) -> dict[str, Mapping[str, str]]:
        """Those of every known stain, so that the table's shape does not depend on the study, and of any other."""
        owners = {stain: analysis for analysis in all_analyses() for stain in analysis.stains}
        for slide in self.slides:
            if slide.record.analysis and slide.record.stain:
                owners.setdefault(slide.record.stain, slide.record.analysis)
        return {stain: analysis.case_columns(stain) for stain, analysis in owners.items()}

    def _slide_for(self, stain: str, columns: Mapping[str, str]) -> tuple[SlideFigures | None, str]:
        """The slide that gives a stain's figures, and a note on the choice. Of several, it is the highest."""
        slides = self._by_stain.get(stain, [])
        if stain == "er" and slides and self.assessment.er_control == "negative":
            return None, _UNINTERPRETABLE
        if len(slides) < 2:
            return next(iter(slides), None), ""
        main = next(iter(columns.values()))
        scored = [slide for slide in slides if slide.final.get(main) is not None]
        if not scored:
            return None, ""
        highest = max(scored, key=lambda slide: slide.final[main])
        ceiling = highest.record.analysis.highest_score if highest.record.analysis else None
        awaited = [slide for slide in slides if slide.final.get(main) is None and _may_yet_score(slide)]
        if ceiling and highest.final[main] < ceiling and awaited:
            return None, f"No {main} yet: {awaited[0].record.name} may score higher than the others."
        return highest, f"Of {len(slides)} {stain} slides, the figures are those of the highest."


def _may_yet_score(slide: SlideFigures) -> bool:
    """A slide that is reviewed, or is too spoilt to score, holds up no case."""
    is_open = slide.status != REVIEWED or len(slide.reviewers) > 1
    return slide.status == FAILED or (is_sound(slide.final) and is_open)


_WORDS = {
    "nottingham_score": "Nottingham mitotic score",
    "ki67": "Ki-67",
    "er": "ER",
    "pr": "PR",
    "ihc": "IHC",
    "allred": "Allred",
    "h_score": "H-score",
    "asco_cap": "ASCO/CAP",
    "mm2": "mm²",
}


def _as_words(column: str) -> str:
    text = f"_{column}_"
    for plain, spelling in _WORDS.items():
        text = text.replace(f"_{plain}_", f"_{spelling}_")
    words = text.strip("_").replace("_", " ")
    return words[0].upper() + words[1:]


def _as_text(value: object) -> str:
    return f"{round(value, 1):g}" if isinstance(value, float) else str(value)
