import cv2
import numpy as np
import pytest

import cellwords as cw
from cellwords.networks.runtime import run

torch = pytest.importorskip("torch", reason="the recipe needs the training extra")
pytest.importorskip("timm", reason="the recipe needs the training extra")

from training import (  # noqa: E402
    muon,
    nuclei,
    nuclei_fields,
    nuclei_fitting,
    nuclei_he_fields,
    nuclei_network,
    tissue_encoders,
)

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
    assert run(encoder, ihc.image[None, :96, :64].copy())[0].shape == (1, 6, 4, 96)


def test_muon_steps_as_pytorchs_own_does_on_a_matrix():
    start, *gradients = torch.randn(4, 32, 48, generator=torch.Generator().manual_seed(0))
    ours, theirs = torch.nn.Parameter(start[..., None, None].clone()), torch.nn.Parameter(start.clone())
    optimisers = {
        ours: muon.Muon([ours], 0.01, weight_decay=0.05, fused=True),
        theirs: torch.optim.Muon([theirs], 0.01, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    }
    for gradient in gradients:
        for weights, optimiser in optimisers.items():
            weights.grad = gradient.reshape(weights.shape).clone()
            optimiser.step()
    assert (ours.squeeze() - theirs).norm() < 0.05 * (theirs - start).norm()


def test_nuclei_in_he_are_typed_by_their_shape():
    image, masks = np.full((160, 160, 3), 255, np.uint8), np.zeros((160, 160), np.uint16)
    half_axes_and_greys = [((10, 9), 150), ((10, 9), 150), ((9, 3), 150), ((5, 5), 60)]
    for number, (half_axes, grey) in enumerate(half_axes_and_greys, start=1):
        for canvas, value in ((image, (grey,) * 3), (masks, number)):
            cv2.ellipse(canvas, (32 * number, 32 * number), half_axes, 0, 0, 360, value, -1)
    numbers = {label: found.tolist() for label, found in nuclei_he_fields._by_shape(image, masks).items()}
    assert numbers[nuclei_fields.EPITHELIAL] == [1, 2]
    assert (numbers[nuclei_fields.STROMAL], numbers[nuclei_he_fields.LYMPHOCYTE]) == ([3], [4])
