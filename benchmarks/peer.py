"""mem0, in a virtual environment of its own, on the same texts and with the same embedding model."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import WARM_UP
from dreamstore.adapters.onnx.embedder import DEFAULT_MODEL
from dreamstore.core.words import STOP_WORDS
from dreamstore.ports.models import Vector

PINS = ("mem0ai==2.2.1", "fastembed==0.10.0", "qdrant-client==1.21.0")
_PREFIX = Path(__file__).parents[1] / ".tools" / "mem0"


@dataclass(frozen=True)
class PeerFigures:
    rates: list[float]
    """Messages a second, for each number of messages to a call."""
    searches: list[float]


def measure_mem0(
    memories: Iterable[tuple[str, Vector]], queries: Sequence[str], messages: Sequence[str], per_call: Sequence[int]
) -> PeerFigures:
    texts, vectors = zip(*memories, strict=True)
    work = {"model": DEFAULT_MODEL, "stop_words": sorted(STOP_WORDS), "warm_up": WARM_UP, "per_call": per_call}
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "vectors.npy", np.array(vectors))
        (folder / "work.json").write_text(
            json.dumps(work | {"memories": texts, "queries": queries, "messages": messages})
        )
        private = {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        places = {"MEM0_DIR": name, "FASTEMBED_CACHE_PATH": str(_PREFIX / "models")}
        command = [_installed_python(), "-P", Path(__file__).with_name("mem0_peer.py"), folder]
        subprocess.run(list(map(str, command)), env=os.environ | private | places, stdout=sys.stderr, check=True)
        return PeerFigures(**json.loads((folder / "figures.json").read_text()))


def _installed_python() -> Path:
    python, uv = _PREFIX / "bin" / "python", Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, _PREFIX], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *PINS], check=True)
    return python
