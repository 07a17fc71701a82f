"""From pixels to descriptors: backbone, reader, word vectors and the fusion network."""

import os

# Nothing may leave the user's machine. These libraries read their switches when they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
