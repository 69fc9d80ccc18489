#!/usr/bin/env python3
"""follow-page.py PAGE: makes, in the current directory, the edits that docs/adding-a-probe.md lists."""
import pathlib
import re
import sys

page = pathlib.Path(sys.argv[1]).read_text()
steps = re.findall(r"^(?:Create `(.+)`|In `(.+?)`, add before `(.+)`):\n\n```c\n((?s:.*?))```", page, re.M)
assert len(steps) == page.count("```c"), "a block of code has no instruction"
for created, edited, anchor, code in steps:
    if created:
        pathlib.Path(created).write_text(code)
        continue
    lines = pathlib.Path(edited).read_text().splitlines(keepends=True)
    (place,) = [number for number, line in enumerate(lines) if line.lstrip().startswith(anchor)]
    lines.insert(place, code)
    pathlib.Path(edited).write_text("".join(lines))
