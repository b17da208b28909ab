"""Where each thing lies in a workspace's folder."""

from collections.abc import Iterator
from pathlib import Path

from flipmap.store.files import digest


class Layout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = folder / "flipmap.duckdb"
        self.datasets = folder / "datasets"
        self.locks = folder / "locks"
        self.suites = folder / "suites"
        self.uploads = folder / "uploads"

    def predictions(self, version: str, identity: str) -> Path:
        return self.folder / "predictions" / f"{digest(version)}-{digest(identity)}.answers"

    def all_predictions(self, version: str) -> Iterator[Path]:
        return self.folder.glob(f"predictions/{digest(version)}-*")

    def vectors(self, version: str) -> Path:
        return self.folder / "vectors" / digest(version)

    def map(self, map_id: str) -> Path:
        return self.folder / "maps" / map_id

    def suite(self, name: str) -> Path:
        return self.suites / f"{name}.jsonl"

    def suite_names(self) -> list[str]:
        return sorted(path.stem for path in self.suites.glob("*.jsonl"))

    def augmented(self, evaluation: str) -> Path:
        return self.folder / "augmented" / evaluation

    def training_rows(self) -> Iterator[Path]:
        """What each of the models that the workspace keeps was trained on."""
        return self.folder.glob("augmented/*/**/train.jsonl")

    def report(self, version: str, identity: str) -> Path:
        return self.folder / "reports" / f"{digest(version, identity)}.html"
