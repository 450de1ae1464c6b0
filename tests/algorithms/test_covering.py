import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from cellwords.slide.covering import cover
from cellwords.slide.window import Window


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=30)))
def test_every_wanted_square_is_covered_once(wanted):
    times = np.zeros(wanted.shape, int)
    for window in cover(wanted, margin=0.5):
        times[window.slices] += 1
    assert (times[wanted] == 1).all()
    assert times.max() <= 1


def test_far_specks_are_read_apart_unless_their_margins_cost_more():
    wanted = np.zeros((20, 20), bool)
    wanted[1, 2] = wanted[15, 18] = True
    assert cover(wanted, margin=1) == [Window(1, 2, 2, 3), Window(15, 18, 16, 19)]
    assert cover(wanted, margin=50) == [Window(1, 2, 16, 19)]
