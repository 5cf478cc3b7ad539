"""Times the installed package on a file: `time.py FILE` prints median nanoseconds a call, as JSON."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from timeit import default_timer

import exeat

SECONDS = 0.5
LEAST_SAMPLES = 5
# Short calls are timed in batches, since reading the clock would be much of one.
BATCH_BYTES = 10_000


def median_call(check: Callable[[str], object], data: bytes) -> float:
    batch = max(1, BATCH_BYTES // max(1, len(data)))
    check(data.decode())
    samples: list[float] = []
    end = default_timer() + SECONDS
    while len(samples) < LEAST_SAMPLES or default_timer() < end:
        # A string keeps its UTF-8 once that is asked for, so each call gets a new one.
        texts = [data.decode() for _ in range(batch)]
        start = default_timer()
        for text in texts:
            check(text)
        samples.append((default_timer() - start) * 1e9 / batch)
    return median(samples)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: time.py FILE")
    data = Path(sys.argv[1]).read_bytes()
    checks: list[Callable[[str], object]] = [exeat.scan, exeat.redact, exeat.sanitize]
    print(
        json.dumps(
            {check.__name__: round(median_call(check, data)) for check in checks}
        )
    )
