"""Classify a text file on a Dask cluster: python examples/dask_job.py texts.txt

A detector pickles as its settings, so each worker opens the bundle from its own install.
"""

import sys
from pathlib import Path

from dask.distributed import Client, LocalCluster

from sarcasm_edge import Detector, Verdict

CHUNK = 64


def classify(texts: list[str], detector: Detector) -> list[Verdict]:
    return list(detector.classify_many(texts))


def main(path: Path) -> None:
    texts = path.read_text(encoding="utf-8").splitlines()
    chunks = [texts[start : start + CHUNK] for start in range(0, len(texts), CHUNK)]
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        # Sent once to each worker, not once for each chunk.
        detector = client.scatter(Detector(threads=1), broadcast=True)
        for verdicts in client.gather(client.map(classify, chunks, detector=detector)):
            for verdict in verdicts:
                print(f"{verdict.label}\t{verdict.score:.6f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
