import numpy as np
import pytest

import cellwords as cw
from cellwords.networks.runtime import run

torch = pytest.importorskip("torch", reason="the recipe needs the training extra")
pytest.importorskip("timm", reason="the recipe needs the training extra")

from training import nuclei, nuclei_fields, nuclei_fitting, nuclei_network, tissue_encoders  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_a_few_steps_of_the_recipe_give_a_model_that_finds_nuclei(ihc, tmp_path):
    shipped = cw.NucleusModel.of(None)
    fields = nuclei_fields.generated_fields(4, shipped, np.random.default_rng(0))
    sources = {"generated": nuclei_fitting.Source(fields, 1.0)}
    network = nuclei.fit(nuclei_network.NucleusNet(pretrained=False), shipped, sources, (3, 3), tmp_path, seed=0)

    nuclei_fitting.as_model(network).save(tmp_path / "new.cellwords")
    result = cw.score_ihc(ihc.image, 0.5, model=tmp_path / "new.cellwords", cells="all")
    assert result.model.encoder != shipped.identity.encoder
    assert result.summary["nuclei"] == pytest.approx(len(ihc.points), rel=0.05)

    encoder = tissue_encoders.export_encoder(tissue_encoders.IhcEncoder(network))
    assert run(encoder, ihc.image[None, :96, :64].copy())[0].shape == (1, 6, 4, 256)
