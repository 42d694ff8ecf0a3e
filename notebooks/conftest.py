"""Under nbval, prove each exercise right after its check, in the kernel that has just run it."""

import pytest

from vidmixlib.course.solutions import exercises


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    yield
    if hasattr(item, "cell") and "check" in item.cell.metadata.get("tags", []):
        [exercise] = [found for found in exercises(item.parent.nb) if found.check == item.cell.source]
        reply = item.parent.kernel.kc.execute(exercise.proof(), silent=True, reply=True)["content"]
        assert reply["status"] == "ok", f"{reply['ename']}: {reply['evalue']}"
