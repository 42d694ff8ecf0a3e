"""Run every benchmark, each beside its peers, and write the tables into docs/benchmarks.md."""

import re
import subprocess
import sys
from pathlib import Path

import footage

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs/benchmarks.md"

if __name__ == "__main__":
    options = footage.options(__doc__)
    data = ["--data", options.data] if options.data else []
    shared = [*data, "--work", options.work, "--scenedetect", options.scenedetect]
    sections = {
        "scenes": shared,
        "accuracy": shared,
        "scale": shared,
        "foreground": ["apply", "command", *(["--video", options.video] if options.video else [])],
        "browser": [],
        "mixtures": ["speed", "reducing_speed"],
    }
    if unknown := set(options.sections) - set(sections):
        sys.exit(f"no section is called {unknown.pop()!r}; choose from {', '.join(sections)}")
    for name in options.sections or sections:
        tables = subprocess.check_output([sys.executable, HERE / f"{name}.py", *sections[name]], text=True)
        print(tables)
        before, after = re.split(rf"(?s)<!-- {name} -->.*<!-- end of {name} -->", PAGE.read_text("utf-8"))
        PAGE.write_text(f"{before}<!-- {name} -->\n{tables.strip()}\n<!-- end of {name} -->{after}", "utf-8")
