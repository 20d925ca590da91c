"""Choosing the device and the precision."""

import pytest
import torch

from pca2vae import Autoencoder
from pca2vae.training import hardware


def test_an_absent_device_is_an_error(X, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="device='cuda' was asked for"):
        Autoencoder(device="cuda").fit(X)


def test_auto_skips_mps_and_a_card_without_kernels(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.delenv("PCA2VAE_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(hardware, "_kernel_error", hardware._kernel_error.__wrapped__)
    with pytest.warns(UserWarning, match="Using the CPU.*no kernel image"):
        assert hardware.pick_device("auto").type == "cpu"
    with pytest.raises(ValueError, match="no kernel image"):
        hardware.pick_device("cuda")


@pytest.mark.parametrize(("flag", "expected"), [("avx512_bf16", "bf16"), ("avx512_f", "float32")])
def test_auto_takes_bf16_only_where_it_is_native(flag, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {flag: True})
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert hardware.pick_precision("auto", torch.device("cpu")) == expected


def test_mps_refuses_float64_and_names_the_settings(X, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(hardware, "_kernel_error", lambda _: None)
    with pytest.raises(ValueError, match=r"no float64.*device=cpu.*precision=float32"):
        Autoencoder(device="mps", precision="float64").fit(X)


def test_float32_on_a_card_is_not_tf32():
    with hardware.training_on(torch.device("cuda")):
        assert torch.backends.cudnn.enabled
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32
