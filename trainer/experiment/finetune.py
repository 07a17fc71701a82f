"""A backbone under fine-tuning: which of its weights learn, and the augmented photos that it sees."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torchvision.transforms import v2

from packlens.encoder.arrays import resized
from packlens.encoder.towers.backbone import has_cuda
from packlens.encoder.towers.pretrained import ImageTower
from packlens.trainer.recipe import Recipe

# The paper's smallest crop and its mirror images would hide a label or turn it round.
_GENTLE_CROP, _PAPER_CROP = 0.5, 0.08
_MARGIN = 255 / 224  # The paper crops 224 pixels from 255.


class Tuning:
    """`photo` gives the RGB pixels of the example with a number. Several threads call it at once."""

    def __init__(self, tower: ImageTower, photo: Callable[[int], np.ndarray], recipe: Recipe) -> None:
        self.tower, self._photo = tower, photo
        blocks, everything = list(_blocks(tower.body)), list(tower.parameters())
        first = next(blocks[-recipe.tuned_blocks].parameters()) if recipe.tuned_blocks <= len(blocks) else everything[0]
        self.parameters = everything[[id(parameter) for parameter in everything].index(id(first)) :]
        as_paper = recipe.augmentation == "paper"
        crop = v2.RandomResizedCrop(tower.side, scale=(_PAPER_CROP if as_paper else _GENTLE_CROP, 1))
        self._augment = v2.Compose([crop, v2.RandomHorizontalFlip(0.5 if as_paper else 0)])

    @property
    def width(self) -> int:
        with torch.no_grad():
            return self.tower(torch.zeros(1, self.tower.side, self.tower.side, 3)).shape[1]

    def freeze(self) -> None:
        """Stop the earlier blocks from learning, their batch normalisation's statistics included."""
        self.tower.requires_grad_(False)
        for parameter in self.parameters:
            parameter.requires_grad_(True)
        for module in self.tower.modules():
            if any(not parameter.requires_grad for parameter in module.parameters(recurse=False)):
                module.training = False

    def pixels(self, numbers: Tensor) -> Tensor:
        """(photos, side, side, 3), each a random crop."""
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            squares = list(pool.map(lambda number: self._square(self._photo(number), _MARGIN), numbers.tolist()))
        return torch.stack([self._augment(square).permute(1, 2, 0) for square in squares])

    @torch.no_grad()
    def feature(self, pixels: np.ndarray, ten_crop: bool) -> np.ndarray:
        """(width,) from the weights as they are now, without converting them for the fast runtime."""
        square = self._square(pixels, _MARGIN if ten_crop else 1)
        crops = v2.functional.ten_crop(square, [self.tower.side] * 2) if ten_crop else [square]
        device = "cuda" if has_cuda() else "cpu"
        batch = torch.stack([crop.permute(1, 2, 0) for crop in crops]).to(device)
        return self.tower.to(device)(batch).mean(0).cpu().numpy()

    def weights(self) -> bytes:
        return safetensors.torch.save({name: tensor.contiguous() for name, tensor in self.tower.state_dict().items()})

    def _square(self, pixels: np.ndarray, scale: float) -> Tensor:
        return torch.tensor(resized(pixels, scale * self.tower.side, scale * self.tower.side)).permute(2, 0, 1)


def _blocks(module: nn.Module) -> Iterator[nn.Module]:
    """The outermost layers that repeat: residual blocks, inception modules or transformer layers, in order."""
    kinds = [type(child) for child in module.children()]
    for child in module.children():
        composite = any(list(part.parameters()) for part in child.children())
        if composite and kinds.count(type(child)) > 1 and type(child) not in (nn.Sequential, nn.ModuleList):
            yield child
        else:
            yield from _blocks(child)
