"""For each line of input, prints the best time of twelve equal batches of work, in microseconds."""
import json
import sys
import time

DOCUMENT = [{"id": i, "tags": [str(i), [i, [i]]]} for i in range(300)]


def batch() -> int:
    start = time.perf_counter_ns()
    for _ in range(300):
        json.loads(json.dumps(DOCUMENT))
    return (time.perf_counter_ns() - start) // 1000


for _ in sys.stdin:
    print(min(batch() for _ in range(12)), flush=True)
