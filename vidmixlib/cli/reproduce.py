"""`vidmix reproduce`: run the notebooks through papermill, and record what they gave."""

import argparse
import sys
from pathlib import Path

from vidmixlib.errors import missing_extra

_EXAMPLES = """examples:
  vidmix reproduce                     every notebook, in under five minutes
  vidmix reproduce --profile full      at the scale of the papers
  vidmix reproduce 02 05               two notebooks only
  vidmix reproduce --profile my.toml   with your own parameters, or your own video"""


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "reproduce",
        help="run the notebooks and record their results",
        description="Run the notebooks into a new folder, with their figures, pages and a manifest.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="the start of a name (default: all)")
    parser.add_argument("--profile", default="quick", help="quick (the default), full, or a .toml file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="holds the runs (default: papermill_runs)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    try:
        from vidmixlib.course import profiles, runs
    except ModuleNotFoundError as error:
        raise missing_extra("reproduce needs", "notebooks") from error
    course = profiles.find_course()
    profile = profiles.find_profile(course, options.profile)
    lessons = profiles.plan(course, profile, options.notebooks)
    folder = runs.new_folder(options.out or Path(profiles.RUNS), profile)
    print(f"Running {len(lessons)} from {course / 'notebooks'}, profile {profile.stem}", flush=True)
    failures = []
    for record in runs.run(lessons, profile, folder):
        print(
            f"{record['name']:30}{record['seconds']:6.0f} s  {'FAILED' if record['error'] else 'ok'}",
            flush=True,
        )
        if record["error"]:
            failures.append(f"vidmix: {record['name']}.ipynb: {record['error']}")
    print(f"Open {folder / 'index.html'}")
    if failures:
        sys.exit("\n".join(failures))
