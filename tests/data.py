"""The public data sets, which are read where they lie and are no part of the project."""

import gzip
import json
from pathlib import Path

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def load(folder: Path, name: str, split: str) -> list[dict]:
    """The records of a text set: load(folder, "en/20ng", "train")."""
    with gzip.open(folder / f"{name}.{split}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]
