import dataclasses

import numpy as np
import pytest

from packlens.demo import BRANDS, draw_bottle, photograph
from packlens.search.evidence.geometry import landmarks, overlay

BRAND = BRANDS[0]
QUERY = landmarks(np.asarray(photograph(draw_bottle(BRAND, "ORANGE"), 1)))


def against(brand, kind):
    return overlay(QUERY, landmarks(np.asarray(draw_bottle(brand, kind))))


def test_the_same_label_agrees_better_than_its_sibling():
    same, sibling = against(BRAND, "ORANGE"), against(BRAND, "PEACH")
    assert same.inliers > sibling.inliers > 0
    assert same.pattern > sibling.pattern + 0.05


def test_the_same_print_in_another_colour_agrees_less():
    recoloured = against(dataclasses.replace(BRAND, ink="#1060c0", bottle="#60b0f0"), "ORANGE")
    assert recoloured.inliers and recoloured.colour < against(BRAND, "ORANGE").colour - 0.1


@pytest.mark.parametrize("shape", [(200, 200), (1, 1), (3, 1024)])
def test_noise_does_not_align(shape):
    noise = landmarks(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))
    assert overlay(QUERY, noise).inliers == overlay(noise, QUERY).inliers == 0
