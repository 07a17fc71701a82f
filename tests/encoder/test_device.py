import shutil

import pytest
import torch

from packlens.encoder.towers.backbone import has_cuda


@pytest.fixture
def claims_a_gpu(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("needs a machine where no kernel runs")
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.delenv("PACKLENS_DEVICE", raising=False)


def test_a_gpu_that_runs_no_kernel_is_left_for_the_cpu(claims_a_gpu, capsys):
    assert not has_cuda.__wrapped__()
    assert "Using the CPU" in capsys.readouterr().err


def test_the_cpu_can_be_chosen_without_trying_the_gpu(claims_a_gpu, monkeypatch, capsys):
    monkeypatch.setenv("PACKLENS_DEVICE", "cpu")
    assert not has_cuda.__wrapped__()
    assert not capsys.readouterr().err
