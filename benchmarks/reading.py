"""Time and peak memory of `datasets.load` at 55,000 and 550,000 rows.

The rows are SNLI's development pairs, repeated: three columns as CSV and Parquet, and all ten fields as JSON
Lines, which is the size of SNLI's training file. Each file is read in a fresh process; the time is that
process's CPU time for the call alone.
"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import DATA

READ = """
import resource, sys, time
from flipmap import data as datasets
start = time.process_time()
rows = len(datasets.load(sys.argv[1]))
seconds = time.process_time() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"{rows:,} | {seconds:.1f} | {peak / 1e6:,.0f}")
"""


def write(path: Path, copies: int) -> None:
    source = DATA / "snli/snli_1.0_dev.jsonl.gz"
    if path.suffix == ".jsonl":
        lines = b"".join(gzip.decompress(source.read_bytes()).splitlines(keepends=True)[:5_000])
        with path.open("wb") as stream:
            stream.writelines([lines] * copies)
        return
    pairs = pd.read_json(source, lines=True, nrows=5_000)[["sentence1", "sentence2", "gold_label"]]
    frame = pd.concat([pairs] * copies)
    (frame.to_csv if path.suffix == ".csv" else frame.to_parquet)(path, index=False)


def main() -> None:
    print("| Format | File, MB | Rows | Seconds | Peak memory, MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for extension in ("csv", "parquet", "jsonl"):
            for copies in (11, 110):
                path = Path(folder, f"rows.{extension}")
                write(path, copies)
                result = subprocess.check_output([sys.executable, "-c", READ, path], text=True).strip()
                print(f"| {extension} | {path.stat().st_size / 1e6:.0f} | {result} |", flush=True)


if __name__ == "__main__":
    main()
