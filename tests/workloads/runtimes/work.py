"""Parses, searches, sorts and compresses for the given seconds of CPU time."""
import json
import re
import sys
import time
import zlib


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


while time.process_time() < float(sys.argv[1]):
    fibonacci(18)
    text = json.dumps([{"id": i, "name": str(i)} for i in range(2000)])
    json.loads(text)
    sorted(re.findall(r"\d+", text))
    zlib.compress(text.encode())
