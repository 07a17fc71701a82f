"""EasyOCR as the reader, for scripts that the default reader does not cover."""

import contextlib
import re
import sys
import threading

import numpy as np

from packlens.encoder.towers.backbone import has_cuda
from packlens.encoder.words.reader import QUICK, Effort, Reading
from packlens.errors import ModelError, import_extra
from packlens.records import Word


class EasyReader:
    def __init__(self, languages: list[str]) -> None:
        easyocr = import_extra("easyocr", "easyocr")
        self.fingerprint = f"easyocr:{','.join(sorted(languages))}"
        self._busy = threading.Lock()
        try:
            with contextlib.redirect_stdout(sys.stderr):  # It reports its downloads on standard output.
                self._reader = easyocr.Reader(languages, gpu=has_cuda())
        except ValueError as error:
            raise ModelError(f"EasyOCR cannot read {', '.join(languages)}: {error}") from error
        except OSError as error:
            raise ModelError(
                f"EasyOCR's models could not be downloaded ({error}). Put them in $EASYOCR_MODULE_PATH/model."
            ) from error

    def read(self, pixels: np.ndarray, effort: Effort = QUICK) -> Reading:
        with self._busy:
            lines = self._reader.readtext(pixels, rotation_info=[90, 180, 270] if effort.upside_down else None)
        words = []
        for corners, text, confidence in lines:
            outline = np.clip(np.array(corners, float), 0, pixels.shape[1::-1])
            (left, top), (right, bottom) = outline.min(0).tolist(), outline.max(0).tolist()
            letter = (right - left) / max(1, len(text))  # EasyOCR boxes a line, so its letters share the width.
            for found in re.finditer(r"\S+", text):
                box = (left + letter * found.start(), top, left + letter * found.end(), bottom)
                words.append(Word(found.group(), box, float(confidence)))
        return Reading(tuple(words))

    def read_line(self, pixels: np.ndarray) -> list[Word]:
        return list(self.read(pixels).words)
