import pytest

import cellwords as cw


@pytest.fixture(scope="session")
def fields():
    """A generated field of each stain, about 0.4 by 0.5 mm at 0.5 µm."""
    return {
        "he": cw.samples.synthetic_he((768, 1024), mitoses=20, pixel_size=0.5, seed=3),
        "hdab": cw.samples.synthetic_ihc((768, 1024), seed=3),
    }
