import pytest
import torch
from torch.testing import assert_close
from torchvision.models.optical_flow import Raft_Large_Weights, raft_large

from flowfuse.modeling.flow.raft import RAFT


@pytest.fixture(scope="module")
def torchvisions():
    torch.manual_seed(0)
    return raft_large(weights=None).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def model(torchvisions):
    network = RAFT().eval().requires_grad_(False)
    network.load_state_dict(torchvisions.state_dict(), strict=True)
    return network


def test_gives_torchvisions_flow_with_its_preprocessing(model, torchvisions):
    first, second = torch.randint(0, 256, (2, 1, 3, 128, 136), dtype=torch.uint8)
    expected = torchvisions(*Raft_Large_Weights.DEFAULT.transforms()(first, second))[-1]
    assert_close(model.estimate(first.float(), second.float()), expected, rtol=0, atol=1e-3 * expected.abs().max())


def test_takes_frames_that_torchvision_refuses(model):
    flow = model.estimate(*torch.rand(2, 1, 3, 21, 131) * 255)
    assert flow.shape == (1, 2, 21, 131)
    assert flow.isfinite().all()


def test_cudnn_is_never_handed_the_correlation_lookup(model, monkeypatch):
    """Its batch passes cuDNN's limit of 65,535 with three 1080p pairs, or one of 2048x2048."""
    calls, grid_sample = [], torch.nn.functional.grid_sample

    def recorded(volume, *args, **kwargs):
        calls.append((len(volume), torch.backends.cudnn.enabled))
        return grid_sample(volume, *args, **kwargs)

    monkeypatch.setattr(torch.nn.functional, "grid_sample", recorded)
    assert model.estimate(*torch.rand(2, 2, 3, 128, 128) * 255).shape == (2, 2, 128, 128)
    assert set(calls) == {(16 * 16, False)}
    assert torch.backends.cudnn.enabled
