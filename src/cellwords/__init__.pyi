from . import evaluation as evaluation
from . import plugin as plugin
from . import samples as samples
from .colour.clusters import rssfca as rssfca
from .colour.normalizer import Normalizer as Normalizer
from .colour.normalizer import normalize as normalize
from .colour.stretching import stress as stress
from .dictionary.classifier import CellWordsClassifier as CellWordsClassifier
from .errors import Cancelled as Cancelled
from .errors import CellwordsError as CellwordsError
from .formats.reading import read_annotations as read_annotations
from .ihc.cnacd import cnacd as cnacd
from .ihc.scoring import score_ihc as score_ihc
from .metrics.similarity import qssim as qssim
from .mitosis.detection import detect_mitoses as detect_mitoses
from .mitosis.detection import extract_candidates as extract_candidates
from .mitosis.training import train_model as train_model
from .review.files import load_model as load_model
from .review.files import load_result as load_result
from .review.session import Review as Review
from .slide.base import Slide as Slide
from .slide.opening import open_slide as open_slide
from .slide.regions import Regions as Regions

__version__: str
