"""Datasets that have a name: the bundled samples, and public ones that are downloaded on first use."""

import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from flipmap.data.download import download
from flipmap.data.files import File, read_file, reading_as
from flipmap.errors import DataError
from flipmap.records import Progress

_CAD_URL = (
    "https://raw.githubusercontent.com/acmi-lab/counterfactually-augmented-data/"
    "6f232a1d2a11462a30ce08fb4825b734ab30828e"
)


@dataclass(frozen=True)
class KnownSplit:
    """`path` is the file's place in a local folder. `member` names it inside a downloaded zip."""

    path: str
    url: str | None = None
    sha256: str = ""
    member: str | None = None


@dataclass(frozen=True)
class KnownDataset:
    """The first split is the default."""

    summary: str
    splits: Mapping[str, KnownSplit]


def _snli(split: str) -> KnownSplit:
    return KnownSplit(
        f"snli/snli_1.0_{split}.jsonl",
        "https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
        "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
        f"snli_1.0/snli_1.0_{split}.jsonl",
    )


def _cad(path: str, sha256: str) -> KnownSplit:
    return KnownSplit(f"cad/{path}", f"{_CAD_URL}/{path}", sha256)


KNOWN = {
    "sample-tickets": KnownDataset(
        "Bundled support tickets of a furniture shop, model-written and model-labelled",
        {"test": KnownSplit("sample-tickets.csv"), "train": KnownSplit("sample-tickets-train.csv")},
    ),
    "sample-nli": KnownDataset(
        "Bundled sentence pairs, model-written and model-labelled", {"all": KnownSplit("sample-nli.csv")}
    ),
    "sample-reviews": KnownDataset(
        "Bundled short reviews, model-written and model-labelled", {"all": KnownSplit("sample-reviews.csv")}
    ),
    "snli": KnownDataset(
        "SNLI, with annotators' votes (Bowman et al. 2015, CC BY-SA 4.0); a 95 MB download",
        {split: _snli(split) for split in ("dev", "test", "train")},
    ),
    "cad-snli": KnownDataset(
        "SNLI pairs and crowd workers' revisions of them (Kaushik et al. 2020, Apache-2.0)",
        {
            "test": _cad(
                "NLI/original/test.tsv", "07154b31ea7cf1bb0ac33e37bec143b928edbf2c964a73988973e5c0fe039b07"
            ),
            "train": _cad(
                "NLI/original/train.tsv", "016b1657b1c0eb89e163aa194e5e2da6ca890fd6e97ee42c33de914e7e0a7ce6"
            ),
            "revised-premise-test": _cad(
                "NLI/revised_premise/test.tsv",
                "808f4689dcfe71da62bc9395260fe45dd6f3771f0d867783dff913cb8d2fe7aa",
            ),
            "revised-premise-train": _cad(
                "NLI/revised_premise/train.tsv",
                "8d5875ce955c7f0f6a6e631c19feb2ca2cfdeb73042c8f507debcf0eb4e5947d",
            ),
            "revised-hypothesis-test": _cad(
                "NLI/revised_hypothesis/test.tsv",
                "eff28a3c8c4a99150a81b36ad1c4840a9ea91ad0f488e514b1c143d12a4032b5",
            ),
            "revised-hypothesis-train": _cad(
                "NLI/revised_hypothesis/train.tsv",
                "f2ce2d504263308d316b8c7cc17a101291f2aba11fcd55cf402299172508821b",
            ),
        },
    ),
    "cad-imdb": KnownDataset(
        "IMDb reviews and crowd workers' revisions of them (Kaushik et al. 2020, Apache-2.0)",
        {
            "test": _cad(
                "sentiment/orig/test.tsv", "35e8fab251220685ae47f95ef86bad1fd7fa0017a6ce4afe803ab18a71ff61ff"
            ),
            "train": _cad(
                "sentiment/orig/train.tsv", "adccf2763b67ddbfbd4571b7ee96c9bb689e98c4295e779151148c014b2b1050"
            ),
            "revised-test": _cad(
                "sentiment/new/test.tsv", "28d32ca405131d87ef095109cc1764d6e917a3df63584b2f16e9465020b7f29d"
            ),
            "revised-train": _cad(
                "sentiment/new/train.tsv", "c9f65a2425e9aa358082040961d9d0e215fb8631b85242cbb410b82f9c62c0d4"
            ),
            "paired-test": _cad(
                "sentiment/combined/paired/test_paired.tsv",
                "9534b20850205c59015b313983cae7afb31c54c04ffcbd19cea7f1bce5011275",
            ),
            "paired-train": _cad(
                "sentiment/combined/paired/train_paired.tsv",
                "7ac50ca3d70890f80e11ee59955cdbfc43f26b5078d0603717817ab224d2af18",
            ),
        },
    ),
}


def is_known(name: str) -> bool:
    """Whether this is a known dataset's name, with or without a `:split`."""
    return name.partition(":")[0] in KNOWN


def fetch(name: str, progress: Progress) -> File:
    dataset, _, wanted = name.partition(":")
    splits = KNOWN[dataset].splits
    split = splits.get(wanted or next(iter(splits)))
    if split is None:
        raise DataError(f'{dataset} has no split "{wanted}". Choose one of: {", ".join(splits)}.')
    if split.url is None:
        path = _samples() / split.path
    elif folder := os.environ.get("FLIPMAP_DATA_DIR"):
        path = _local(Path(folder).expanduser(), split)
    else:
        path = download(name, split.url, split.sha256, progress)
    if split.member is None or path.suffix != ".zip":
        return read_file(path)
    with reading_as("zip", path), zipfile.ZipFile(path) as archive:
        return File(Path(split.member).name, archive.read(split.member))


def _samples() -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "_app" / "data"
    return in_wheel if in_wheel.is_dir() else package.parents[1] / "data"


def _local(folder: Path, split: KnownSplit) -> Path:
    names = [split.path, f"{split.path}.gz"]
    if split.member:
        archive = f"{Path(split.member).parent}.zip"
        names += [split.member, archive, str(Path(split.path).with_name(archive))]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise DataError(
        f"FLIPMAP_DATA_DIR is {folder}, which has no {split.path}. "
        "Put the file there, or unset FLIPMAP_DATA_DIR to download it."
    )
