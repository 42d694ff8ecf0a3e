"""The same code on a real Dask cluster: worker processes on loopback."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import vidmixlib as vm
from vidmixlib.cli import main
from vidmixlib.pipeline import pieces, scheduling


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def tapes(tmp_path, film, save_video, monkeypatch):
    """Relative paths, in a folder where no worker was started."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pieces, "PIECE_FRAMES", 50)
    plans = {"a.mp4": ("temple", "lab", "park"), "b.mp4": ("lab", "coffee", "temple")}
    for name, places in plans.items():
        save_video(name, np.concatenate([film(place, 40, x=(-20, 20)) for place in places]))
    return list(plans)


def assert_same(summary, local):
    assert summary.labels()[::40].tolist() == [0, 1, 2, 1, 3, 0]
    assert summary.frames.tobytes() == local.frames.tobytes() and summary.panoramas == local.panoramas


def test_the_command_gives_the_local_result(client, tapes):
    assert main(["summarize", *tapes, "--out", "out", "--scheduler", client.scheduler.address]) == 0
    assert_same(vm.load("out/summary.npz"), vm.summarize(tapes))


def test_a_worker_killed_midway_changes_nothing(client, tapes, tmp_path):
    class DieOnce(WorkerPlugin):
        """Kills its worker as that takes up a second piece, while it still holds the first."""

        begun = 0

        def transition(self, key, start, finish, **_):
            self.begun += finish == "executing"
            if self.begun == 2:
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(DieOnce())
    assert_same(vm.summarize(tapes, client=client), vm.summarize(tapes))
    assert (tmp_path / "killed").exists()


def test_workers_with_other_code_are_named(client, tapes, monkeypatch, capsys):
    monkeypatch.setattr(scheduling, "code_digest", lambda: ["older"])
    assert main(["summarize", *tapes, "--out", "out", "--scheduler", client.scheduler.address]) == 2
    assert "install this version of vidmixlib on its workers" in capsys.readouterr().err


def test_a_bare_scheduler_with_no_workers_is_waited_for_aloud_and_its_loss_is_named(tapes, caplog, capsys):
    script = """
import asyncio, os, sys, distributed
sys.modules["vidmixlib"] = None
async def serve():
    async with distributed.Scheduler(host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        print(scheduler.address, flush=True)
        while not scheduler.tasks:
            await asyncio.sleep(0.05)
        print("accepted", flush=True)
        os._exit(0)
asyncio.run(serve())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as scheduler:
        try:
            code = main(
                ["summarize", *tapes, "--out", "out", "--scheduler", scheduler.stdout.readline().strip()]
            )
        finally:
            scheduler.kill()
        assert scheduler.stdout.read() == "accepted\n"
    assert code == 2 and "no workers" in caplog.text and "scheduler was lost" in capsys.readouterr().err
