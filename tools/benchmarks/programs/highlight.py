"""A real application: Pygments colours some source code.

Usage: highlight.py PAUSE | timed. The first goes on for ever, and rests for that many seconds after each
round. The second prints the best time of a hundred rounds, in microseconds, for each line of input.
"""
import inspect
import sys
import textwrap
import time

import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

SOURCE = inspect.getsource(textwrap)


def colour() -> int:
    start = time.perf_counter_ns()
    pygments.highlight(SOURCE, PythonLexer(), HtmlFormatter())
    return (time.perf_counter_ns() - start) // 1000


if sys.argv[1] == "timed":
    for _ in sys.stdin:
        print(min(colour() for _ in range(100)), flush=True)
while sys.argv[1] != "timed":
    colour()
    time.sleep(float(sys.argv[1]))
