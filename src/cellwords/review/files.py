"""Opening stored models and results."""

from cellwords.analyses import all_analyses
from cellwords.analysis.model import StoredModel
from cellwords.analysis.result import AnyResult
from cellwords.analysis.storing import from_contents
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import read_container
from cellwords.painting.model import TissueModel


def load_model(path: PathLike) -> StoredModel:
    """Open a model file. No code in it is run.

    Parameters
    ----------
    path : path-like
        A ``.cellwords`` file of this or any earlier release.

    Returns
    -------
    MitosisModel, NucleusModel or TissueModel
        Whichever the file holds.

    Raises
    ------
    CellwordsError
        If the file is damaged, holds something else, or comes from a newer release.
    """
    models = {analysis.model.FORMAT: analysis.model for analysis in all_analyses()}
    models[TissueModel.FORMAT] = TissueModel
    with read_container(path, models) as contents:
        return models[contents.format_name].from_contents(contents)


def load_result(path: PathLike) -> AnyResult:
    """Open a command's result or a saved review.

    Parameters
    ----------
    path : path-like
        A ``.cwresult`` or ``.cwreview`` file of this or any earlier release.

    Returns
    -------
    MitosisResult or IhcResult
        Whichever the file holds, with the user's decisions.

    Raises
    ------
    CellwordsError
        If the file is damaged, holds something else, or comes from a newer release.
    """
    analyses = {analysis.result_format: analysis for analysis in all_analyses()}
    with read_container(path, analyses) as contents:
        return from_contents(analyses[contents.format_name], contents)
