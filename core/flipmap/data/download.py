"""Downloads with a checksum, kept in the user's cache."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from flipmap.errors import DataError
from flipmap.records import Progress

_TIMEOUT_SECONDS = 30
_CHUNK = 2**18


@dataclass
class _Bar:
    """Passes on what pooch tells a tqdm bar."""

    stage: str
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        if self.total:
            self.progress(f"{self.stage} ({self.total / 1e6:.1f} MB)", min(self.done, self.total), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        """A `Progress` needs no closing."""


def download(name: str, url: str, sha256: str, progress: Progress) -> Path:
    """The cached file. One that is missing or damaged is fetched, and kept only if its checksum is right."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    cache = Path(os.environ.get("FLIPMAP_CACHE_DIR") or platformdirs.user_cache_dir("flipmap")).expanduser()
    bar = _Bar(f"Downloading {name}", progress)
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=_CHUNK, timeout=_TIMEOUT_SECONDS)
    filename = f"{sha256[:12]}-{url.rpartition('/')[2]}"
    by_hand = "Try again, or fetch it yourself into a folder and name that in FLIPMAP_DATA_DIR."
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", filename, cache / "datasets", None, downloader))
    except OSError as error:
        cause = error.strerror or getattr(getattr(error, "response", None), "reason", None) or "no connection"
        raise DataError(f"{name} could not be downloaded from {url} ({cause}). {by_hand}") from None
    except ValueError:
        raise DataError(
            f"The download of {url} has the wrong checksum and was discarded. {by_hand}"
        ) from None
