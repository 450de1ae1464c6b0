"""Why this cell? Its probability in a sentence, then the most alike cells that the user decided, then its words."""

from collections.abc import Sequence
from typing import NamedTuple

from qtpy.QtWidgets import QDialog, QLabel, QWidget

from cellwords.analysis.pictures import cell_picture, montage
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.mitosis.explanation import explain
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.dialogs import dialog
from cellwords.plugin.task import Task
from cellwords.plugin.views import ReviewView
from cellwords.progress import Progress

_CELL_SIDE, _EXAMPLE_SIDE = 128, 80  # pixels
_WIDTH = 470

_Captioned = tuple[str, Array]


class _Pictured(NamedTuple):
    sentence: str
    cell: Array
    alike: list[_Captioned]
    words: list[_Captioned]


def explanation_task(view: ReviewView, parent: QWidget) -> Task[_Pictured, QDialog]:
    """Explain the cell under the cursor in a window of its own."""
    result, model, slide, cursor = view.review.result, view.review.model, view.review.slide, view.cursor
    if cursor is None:
        raise CellwordsError("Click a cell first.")
    if slide is None or not isinstance(model, MitosisModel) or not isinstance(result, MitosisResult):
        raise CellwordsError("Run again first: this result's model is not at hand.")

    def examples(points: Sequence[Array] | Array) -> Array:
        return montage([cell_picture(slide, point, _EXAMPLE_SIDE) for point in points], len(points))

    def work(progress: Progress) -> _Pictured:
        explanation = explain(result, model, cursor)
        alike = [(cell.label, cell_picture(slide, cell.point, _EXAMPLE_SIDE)) for cell in explanation.alike]
        words = [
            (f"Word {use.word + 1} ({use.label}), weight {use.weight:.2f}", examples(use.examples))
            for use in explanation.words
            if len(use.examples)
        ]
        return _Pictured(explanation.sentence, cell_picture(slide, cursor, _CELL_SIDE), alike, words)

    return Task(work, lambda pictured: _show(pictured, parent))


def _show(pictured: _Pictured, parent: QWidget) -> QDialog:
    sentence = forms.text_label(pictured.sentence, "font-weight: bold")
    parts = [forms.row(_picture(pictured.cell), sentence, grow=sentence)]
    if pictured.alike:
        decided = [forms.column(_picture(picture), forms.text_label(name), None) for name, picture in pictured.alike]
        parts += [forms.text_label("The most alike cells that you have decided:"), forms.row(*decided, None)]
    else:
        parts.append(forms.text_label("Once you have decided some cells, the most alike ones are shown here."))
    words = [forms.column(forms.text_label(caption), _picture(picture)) for caption, picture in pictured.words]
    about_words = forms.text_label("Each word is shown by the cells of this image that use it most.")
    parts.append(forms.folded("Detail: the words that rebuild this cell", forms.column(about_words, *words)))
    window = dialog(parent, "Why this cell?", *parts)
    window.setMinimumWidth(_WIDTH)
    window.show()
    return window


def _picture(picture: Array) -> QLabel:
    return QLabel(pixmap=forms.pixmap(picture))
