"""Random names and corrections, and other summaries of the same footage to carry them to."""

import dataclasses
from contextlib import suppress

import numpy as np

import vidmixlib as vm
from vidmixlib.summary.editing.corrected import corrected


def edit_at_random(summary, rng):
    """One edit of any kind, or an undo, unless it happens to be impossible."""
    scenes, row = summary.scenes(), int(rng.integers(1, len(summary.frames)))
    visit = (visits := rng.choice(scenes).visits)[rng.integers(len(visits))]
    with suppress(vm.InputError):
        match rng.integers(8):
            case 0:
                summary.merge(*rng.integers(len(scenes), size=rng.integers(2, 4)))
            case 1:
                summary.move_out(visit)
            case 2:
                summary.move_out(visit[len(visit) // 3 : len(visit) // 3 * 2])
            case 3:
                summary.add_cut(row)
            case 4:
                summary.remove_cut(rng.choice(np.flatnonzero(np.diff(summary.frames["shot"]))) + 1)
            case 5:
                summary.undo()
            case _:
                level = rng.choice([summary.default_level, rng.integers(summary.n_levels)])
                rng.choice(summary.scenes(level)).rename(f"name {row}")


def found_otherwise(summary, labels=None, shots=None):
    """The unedited summary of a model that gave these scenes or these shots to the frames."""
    begins = np.diff(summary.frames["shot"] if shots is None else shots, prepend=-1) != 0
    begins |= summary.frames["frame"] == 0
    own = summary.labels()
    labels = own if labels is None else np.where((own < 0) | (labels < 0), own, labels)  # blanks stay blank
    return corrected(dataclasses.replace(summary), labels, begins)
