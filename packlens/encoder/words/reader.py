"""The default reader: RapidOCR's PP-OCR detector and recogniser, on OpenVINO with few input shapes."""

import functools
import hashlib
import itertools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
import openvino as ov
import openvino.opset13 as ops
from openvino.preprocess import PrePostProcessor

from packlens.encoder.arrays import resized
from packlens.encoder.runtime import TWO_AT_ONCE, Network
from packlens.encoder.words import scripts
from packlens.errors import ModelError
from packlens.records import Box, Word

_MODELS = ("PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx")
# PP-OCR's published post-processing values.
_TEXT_PIXEL, _TEXT_LINE, _UNCLIP = 0.3, 0.5, 1.6
_LINE_HEIGHT = 48
# OpenVINO keeps a plan for every input shape that it has seen, so inputs are brought to one of a few.
_LINE_WIDTHS = (48, 80, 112, 144, 192, 256, 352, 512, 768)
_SHAPE_STEP = 64
_MIN_CONFIDENCE = 0.5  # A lone letter needs _SURE: logos and caps are read as one.
_LIKELY, _SURE = 0.75, 0.9


@dataclass(frozen=True)
class Effort:
    """How hard to read: the side of a square with the detector's input area, and the most lines."""

    side: int
    lines: int
    upside_down: bool


QUICK = Effort(side=384, lines=12, upside_down=False)
CLOSE = Effort(side=512, lines=20, upside_down=False)  # For a packshot's product, cut out.
FAR = Effort(side=896, lines=16, upside_down=True)  # For finding small print in a large photo.


@dataclass(frozen=True)
class Reading:
    """Boxes are in the given pixels. `turns` quarter turns anticlockwise set most words upright. `lines` are the
    boxes of all print that was found, also where it was too small to read."""

    words: tuple[Word, ...]
    turns: int = 0
    lines: tuple[Box, ...] = ()


class PpOcrReader:
    """With a `script` of `scripts.SCRIPTS`, that one's recogniser takes the place of the default."""

    def __init__(self, script: str = "") -> None:
        files = [scripts.rapidocr_folder() / "models" / name for name in _MODELS]
        files[1] = scripts.recogniser(script) if script else files[1]
        if not all(file.is_file() for file in files):
            raise ModelError(f"The reader's models ({', '.join(_MODELS)}) are missing: reinstall packlens.")
        self.fingerprint = hashlib.sha256(repr([(f.name, f.stat().st_size) for f in files]).encode()).hexdigest()[:16]
        detector, recogniser = (ov.Core().read_model(file) for file in files)
        letters = recogniser.get_rt_info(["framework", "character"]).astype(str).split("\n")
        self._letters = ["", *letters, " "]
        likeliest = ops.topk(recogniser.get_result().input_value(0), 1, 2, "max", "none")
        # Lines are read side by side, so that no core idles once the backbone is done.
        self._beside = ThreadPoolExecutor(os.cpu_count(), "reader")
        self._detect = Network(_taking_pixels(detector), TWO_AT_ONCE)
        self._recognise = Network(
            _taking_pixels(ov.Model(likeliest.outputs(), recogniser.get_parameters())), TWO_AT_ONCE
        )

    def read(self, pixels: np.ndarray, effort: Effort = QUICK) -> Reading:
        words: list[Word] = []
        letters_by_turn = np.zeros(4)
        lines = self._lines(pixels, effort)
        as_they_lie = self._beside.map(functools.partial(self._read_line, pixels), lines)
        for place, (corners, found) in enumerate(zip(lines, as_they_lie, strict=True)):
            along = corners[1] - corners[0]
            # A steep line may run up or down. A level one is upside down only if the photo is, as its first show.
            either_way = abs(along[1]) > abs(along[0]) or place < 2 or letters_by_turn.argmax() == 2
            if (effort.upside_down or either_way) and _confidence(found) < _SURE:
                turned = self._read_line(pixels, np.roll(corners, 2, axis=0))
                if _confidence(turned) > max(_confidence(found), _LIKELY):
                    found, along = turned, -along
            turns = round(math.atan2(along[1], along[0]) / (math.pi / 2)) % 4
            letters_by_turn[turns] += sum(len(word.text) for word in found if len(word.text) > 2)
            words += found
        return Reading(tuple(words), int(letters_by_turn.argmax()), tuple(_box(line, pixels) for line in lines))

    def read_line(self, pixels: np.ndarray) -> list[Word]:
        """The words of a picture that is one line of print."""
        height, width = pixels.shape[:2]
        return self._read_line(pixels, np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32))

    def _lines(self, pixels: np.ndarray, effort: Effort) -> list[np.ndarray]:
        """The corners (4, 2) of each text line, clockwise from its top left; large central lines first."""
        size = np.array(pixels.shape[1::-1])
        shape = np.round(size * effort.side / math.sqrt(size.prod()) / _SHAPE_STEP).clip(1, effort.side // 24)
        shape *= _SHAPE_STEP
        heat = self._detect(resized(pixels, *shape)[None])[0][0, 0]
        mask = cv2.dilate((heat > _TEXT_PIXEL).astype(np.uint8), np.ones((2, 2), np.uint8))
        lines = []
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            patch = heat[y : y + height, x : x + width]
            if min(width, height) < 3 or patch[patch > _TEXT_PIXEL].sum() < _TEXT_LINE * cv2.contourArea(contour):
                continue
            centre, sides, angle = cv2.minAreaRect((contour * (size / shape)).astype(np.float32))
            margin = _UNCLIP * sides[0] * sides[1] / max(sum(sides), 1)
            off_centre = np.linalg.norm(np.array(centre) / size - 0.5)
            corners = cv2.boxPoints((centre, (sides[0] + margin, sides[1] + margin), angle))
            lines.append((min(sides) * math.sqrt(max(sides)) * (0.8 - off_centre), _in_reading_order(corners)))
        return [corners for _, corners in sorted(lines, key=lambda line: -line[0])[: effort.lines]]

    def _read_line(self, pixels: np.ndarray, corners: np.ndarray) -> list[Word]:
        along, down = corners[1] - corners[0], corners[3] - corners[0]
        length, height = (max(float(np.linalg.norm(side)), 1) for side in (along, down))
        natural = _LINE_HEIGHT * length / height
        width = min(_LINE_WIDTHS, key=lambda option: abs(math.log(option / natural)))
        # Large print is cut out at its own size and then averaged down, so that it does not alias.
        zoom = max(1, round(height / _LINE_HEIGHT))
        to_photo = np.column_stack([along / (width * zoom), down / (_LINE_HEIGHT * zoom), corners[0]])
        line = cv2.warpAffine(
            pixels,
            to_photo,
            (width * zoom, _LINE_HEIGHT * zoom),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        chances, codes = (out.ravel() for out in self._recognise(resized(line, width, _LINE_HEIGHT)[None]))
        steps = np.flatnonzero((codes != 0) & (np.diff(codes, prepend=0) != 0))  # Greedy CTC decoding.
        words = []
        for is_space, group in itertools.groupby(steps, lambda step: self._letters[codes[step]].isspace()):
            at = np.array(list(group))
            text, confidence = "".join(self._letters[code] for code in codes[at]), float(chances[at].mean())
            if (
                is_space
                or confidence < (_MIN_CONFIDENCE if len(text) > 1 else _SURE)
                or not any(map(str.isalnum, text))
            ):
                continue
            ends = (np.array([at[0] - 1, at[-1] + 2]) / len(codes)).clip(0, 1)
            top_edge = corners[0] + ends[:, None] * along
            words.append(Word(text, _box(np.concatenate([top_edge, top_edge + down]), pixels), confidence))
        return words


def _box(outline: np.ndarray, pixels: np.ndarray) -> Box:
    inside = outline.clip(0, pixels.shape[1::-1])
    (left, top), (right, bottom) = inside.min(0).tolist(), inside.max(0).tolist()
    return left, top, right, bottom


def _taking_pixels(model: ov.Model) -> ov.Model:
    """The model with its input scaling built in: it then takes RGB bytes (1, height, width, 3)."""
    steps = PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).reverse_channels().mean(127.5).scale(127.5)
    return steps.build()


def _in_reading_order(corners: np.ndarray) -> np.ndarray:
    """Start a clockwise rectangle at the side that points most to the right: a long side, if it has one."""
    sides = np.roll(corners, -1, axis=0) - corners
    lengths = np.maximum(np.linalg.norm(sides, axis=1), 1e-6)
    rightwards = np.where(lengths * 1.5 > lengths.max(), sides[:, 0] / lengths, -2)
    return np.roll(corners, -int(rightwards.argmax()), axis=0)


def _confidence(words: list[Word]) -> float:
    """The mean over letters, drawn down a little where there are few."""
    return sum(w.confidence * len(w.text) for w in words) / (sum(len(w.text) for w in words) + 0.2)
