import math

import pytest
import torch

from packlens.encoder.network import Architecture, FusionNetwork, Logits, WordAttention
from packlens.trainer.fusion.loop import loss_of
from packlens.trainer.recipe import preset

VISUAL = torch.tensor([[1.0, 2.0]])
WORDS = torch.tensor([[[1.0, 0.0], [0.0, 1.0], [9.0, 9.0]]])
CONFIDENCE = torch.tensor([[0.9, 0.3, 0.0]])
E = math.e


def network(**architecture):
    torch.manual_seed(0)
    return FusionNetwork(Architecture(**architecture), 2, 2, {"category": 3}).eval()


@pytest.mark.parametrize(
    ("pooling", "first"), [("attention", 1 / (1 + E)), ("average", 0.5), ("confidence", 0.9 / (0.9 + 0.3 * E))]
)
def test_word_weights_follow_the_papers_equation_and_skip_padding(pooling, first):
    attention = WordAttention(2, 2, pooling)
    attention.bilinear.data = torch.eye(2)
    attended, weights = attention(VISUAL, WORDS, CONFIDENCE)
    assert weights[0].tolist() == pytest.approx([first, 1 - first, 0])
    assert attended[0].tolist() == pytest.approx([first, 1 - first])


def test_the_papers_network_has_its_widths_and_a_class_for_no_text():
    paper = FusionNetwork(preset("paper").architecture, 1024, 300, {"category": 20}).eval()
    inputs = torch.randn(2, 1024), torch.randn(2, 22, 300), torch.ones(2, 22)
    logits = paper.logits(*inputs)["category"]
    assert paper.attention.bilinear.shape == (1024, 300)
    assert paper(*inputs)[0].shape == (2, 812)
    assert [head.shape[1] for head in (logits.fused, logits.visual, logits.text)] == [20, 20, 21]


@pytest.mark.parametrize("heads", ["cosine", "softmax"])
@pytest.mark.parametrize("fusion", ["concat", "sum", "gated"])
def test_words_move_the_descriptor_in_any_order(heads, fusion):
    fused = network(heads=heads, fusion=fusion)
    descriptor = fused(VISUAL, WORDS, CONFIDENCE)[0]
    wordless, weights = fused(VISUAL, WORDS, 0 * CONFIDENCE)
    assert torch.allclose(descriptor, fused(VISUAL, WORDS.flip(1), CONFIDENCE.flip(1))[0], atol=1e-6)
    assert not torch.allclose(descriptor, wordless)
    assert (wordless.norm().item(), weights.sum().item()) == pytest.approx((1, 0))


@pytest.mark.parametrize("heads", ["cosine", "softmax"])
def test_each_baseline_ignores_the_other_branch(heads):
    seeing, reading = network(heads=heads, branches="visual"), network(heads=heads, branches="textual")
    assert torch.equal(seeing(VISUAL, WORDS, CONFIDENCE)[0], seeing(VISUAL, -WORDS, CONFIDENCE)[0])
    assert torch.equal(reading(VISUAL, WORDS, CONFIDENCE)[0], reading(-VISUAL, WORDS, CONFIDENCE)[0])


@pytest.mark.parametrize(("has_words", "text_chance"), [(True, 0.1), (False, 0.7)])
def test_the_loss_weighs_the_three_heads_as_the_paper_does(has_words, text_chance):
    logits = Logits(*(torch.tensor([chances]).log() for chances in ([0.8, 0.2], [0.4, 0.6], [0.1, 0.2, 0.7])))
    loss = loss_of(logits, torch.tensor([0]), torch.tensor([has_words]), preset("paper"))
    assert loss.item() == pytest.approx(-math.log(0.8) - 0.5 * math.log(0.4) - 0.5 * math.log(text_chance))
