from .console import compare_normalizers as compare_normalizers
from .console import detect_mitoses as detect_mitoses
from .console import extract_candidates as extract_candidates
from .console import normalize as normalize
from .console import score_ihc as score_ihc
from .console import train_model as train_model
from .controller import review_of as review_of
from .opening import open_review as open_review
