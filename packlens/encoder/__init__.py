"""From pixels to descriptors: backbone, reader, word vectors and the fusion network."""

import os
import sys

# Nothing may leave the user's machine. These libraries read their switches when they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# There the wheels of torch and FAISS each bring an OpenMP runtime, and the second to start aborts the process.
if sys.platform in ("darwin", "win32"):
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
if sys.platform == "darwin":
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Two runtimes that both start threads crash in each other's code.
