from .colours import compare_normalizers as compare_normalizers
from .colours import evaluate_colours as evaluate_colours
from .colours import search_settings as search_settings
from .experiments import run_experiment as run_experiment
from .learning import evaluate_learning as evaluate_learning
from .mitoses import evaluate_mitoses as evaluate_mitoses
from .nuclei import evaluate_nuclei as evaluate_nuclei
