"""Paragraphs on how figures were made, for a paper's methods."""

import cellwords
from cellwords.analysis.result import AnyResult
from cellwords.records import Record


def methods_paragraph(result: AnyResult) -> str:
    """The versions, the method with its papers, the settings that differ from the defaults, and the review."""
    sentences = [
        f"The slide was analysed at {result.source.pixel_size:.4g} µm per pixel with napari-cellwords "
        f"{result.made_by} and the model “{result.model.name}” ({result.model.hash}).",
        result.analysis.methods(result),
    ]
    if regions := result.tissue.regions.description:
        sentences.append(f"The scored area was: {regions}.")
    if share := result.tissue.left_out_share:
        flaws = ", ".join(flaw.label for flaw in result.tissue.left_out)
        sentences.append(f"Quality checks left out {share:.1%} of the tissue ({flaws}).")
    if result.tissue.is_painted:
        sentences.append("An observer corrected the map of what is left out.")
    sentences.append(settings_sentence(result.settings.non_default()))
    if decided := len(result.labelled.rows):
        sentences.append(f"An observer decided {decided:,} cells, in napari-cellwords {cellwords.__version__}.")
    return " ".join(filter(None, sentences))


def settings_sentence(changed: Record) -> str:
    listed = ", ".join(f"{name} = {value}" for name, value in changed.items())
    return f"Settings were the defaults, except {listed}." if listed else "Settings were the defaults."
