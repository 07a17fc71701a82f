"""Runs networks on OpenVINO."""

import contextlib
import queue
import threading
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import openvino as ov

FULL_PRECISION = {"INFERENCE_PRECISION_HINT": "f32"}
# Where weights are int8, activations are quantised on the fly in groups. On SigLIP2 this keeps a centred cosine of
# 0.99 to fp32. Static int8 is no faster, needs calibration images and keeps 0.87.
DYNAMIC_INT8 = FULL_PRECISION | {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "128"}
# Two small inferences, each on half the cores, end sooner than the same two on all cores: by a quarter on two.
TWO_AT_ONCE = {"NUM_STREAMS": "2"}
# Networks run side by side, and threads pinned to the same cores would only wait for each other.
_UNPINNED = {"ENABLE_CPU_PINNING": "NO"}
_first_use = threading.Lock()  # Threads that make their first inferences at once can deadlock in OpenVINO.


class Network:
    """A compiled network that any number of threads may call at once."""

    def __init__(self, model: ov.Model | Path, config: Mapping[str, str] | None = None) -> None:
        self._compiled = ov.Core().compile_model(model, "CPU", _UNPINNED | dict(config or {}))
        # A request that two threads share hands one of them the other's result.
        self._idle: queue.LifoQueue[ov.InferRequest] = queue.LifoQueue()

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        with contextlib.ExitStack() as stack:
            try:
                request = self._idle.get_nowait()
            except queue.Empty:
                stack.enter_context(_first_use)
                request = self._compiled.create_infer_request()
            outputs = request.infer(inputs, share_inputs=True).to_tuple()
        self._idle.put(request)
        return outputs
