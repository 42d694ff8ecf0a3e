"""`vidmix segment` and `vm.segment`, on the inputs and mishaps of ordinary use."""

import csv
import gc
import tracemalloc
from itertools import islice

import cv2
import numpy as np
import pytest

import vidmixlib as vm
from vidmixlib.cli import main
from vidmixlib.video import VideoWriter


@pytest.fixture(scope="module")
def video(crossing, tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "é 100%.mp4"
    with VideoWriter(path, (160, 120), quality=12) as writer:
        for frame in crossing:
            writer.write(frame)
    return path


def run(source, out, *flags):
    return main(["segment", str(source), "--out", str(out), *map(str, flags)])


def masks(source, **options):
    return np.stack([step.mask for step in vm.segment(source, **options)])


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_command_writes_what_the_library_gives(video, tmp_path, capsys):
    assert run(video, tmp_path, "--masks", "--overlay", "--plot", "--mot", "--line", "80,0,80,120") == 0
    assert "50 frames, 2 tracks" in capsys.readouterr().out
    written = [cv2.imread(str(tmp_path / f"masks/{t:06}.png"), cv2.IMREAD_UNCHANGED) for t in range(50)]
    np.testing.assert_array_equal(written, masks(video))
    tracks = vm.track(video)
    assert list(vm.Tracks.read(tmp_path / "tracks.csv")) == list(tracks)
    tracks.save_mot(tmp_path / "own.txt")
    assert (tmp_path / "mot.txt").read_text() == (tmp_path / "own.txt").read_text()
    assert (tmp_path / "counts.csv").read_text() == "line,direction,count\n1,left,1\n1,right,1\n"
    assert (tmp_path / "crossings.csv").read_text().count("\n") == 3
    overlay = [frame.rgb() for frame in vm.open_video(tmp_path / "overlay.mp4")]
    assert len(overlay) == 50 and overlay[20][24:32, 56:72, 2].mean() > 60, "the red car is tinted"
    assert cv2.imread(str(tmp_path / "trajectories.png")).std() > 0


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_measuring_again_segments_nothing_and_loses_nothing(video, tmp_path, monkeypatch, capsys):
    assert run(video, tmp_path, "--masks", "--save-model", "--line", "80,0,80,120") == 0
    before = {name: data for name, data in contents(tmp_path).items() if name[0] in "tm"}
    monkeypatch.delattr(vm.Segmenter, "_apply")
    flags = [
        "--line",
        "=top=60,0,60,60",
        "--interval",
        1,
        "--zone",
        "low=40,60,120,60,120,120,40,120",
        "--clips",
    ]
    flags += [f"--ground={x},{y},{x / 10},{y / 10}" for x in (0, 100) for y in (0, 100)]
    assert run(video, tmp_path, "--tracks", tmp_path / "tracks.csv", "--overlay", "--plot", *flags) == 0
    assert "line =top: 0 left, 1 right\nzone low: 1 object, 0.8 s" in capsys.readouterr().out
    assert before.items() <= contents(tmp_path).items()
    assert [(row["line"], row["count"]) for row in rows(tmp_path / "intervals.csv")] == [
        ("'=top", n) for n in "0100"
    ]
    assert [float(row["mean_speed"]) for row in rows(tmp_path / "objects.csv")] == pytest.approx(
        [10, 10], rel=0.2
    )
    (stretch,) = rows(tmp_path / "activity.csv")
    assert sum(1 for _ in vm.open_video(tmp_path / stretch["clip"])) == 50


def test_a_run_spares_its_own_inputs(video, tmp_path, capsys):
    assert run(video, tmp_path, "--save-model", "--masks", "--mot") == 0
    kept = {name: contents(tmp_path)[name] for name in ("model.npz", "masks/000020.png", "mot.txt")}
    assert (
        run(
            video,
            tmp_path,
            "--mot",
            "--resume",
            tmp_path / "model.npz",
            "--roi",
            tmp_path / "masks/000020.png",
        )
        == 0
    )
    assert all(contents(tmp_path)[name] == kept[name] for name in ("model.npz", "masks/000020.png"))
    assert run(video, tmp_path, "--mot", "--end", 1.2, "--crop", "0,0,160,60") == 0
    assert "1 track;" in capsys.readouterr().out
    assert run(video, tmp_path, "--detections", tmp_path / "mot.txt", "--mot") == 2
    assert run(video, tmp_path, "--detections", tmp_path / "mot.txt") == 0
    assert (tmp_path / "mot.txt").exists() and len(vm.Tracks.read(tmp_path / "tracks.csv").paths()) == 1


def test_a_range_keeps_the_numbers_and_times_of_the_whole(video, tmp_path):
    assert (
        run(video, tmp_path, "--masks", "--start", 0.4, "--end", 1.6, "--roi", "0,0,160,0,160,60,0,60") == 0
    )
    assert sorted(int(path.stem) for path in tmp_path.glob("masks/*")) == list(range(10, 40))
    table = vm.Tracks.read(tmp_path / "tracks.csv").table()
    np.testing.assert_allclose(table["time"], table["frame"] / 25)
    assert set(table["id"]) == {1} and table["y"].max() < 60


def test_resuming_equals_an_unbroken_run(video, tmp_path):
    assert run(video, tmp_path, "--end", 1, "--save-model") == 0
    assert (
        run(video, tmp_path, "--start", 1, "--masks", "--resume", tmp_path / "model.npz", "--save-model") == 0
    )
    *_, step = vm.segment(video, end=1)
    unbroken = masks(video, start=1, segmenter=step.segmenter)
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "masks/000030.png"), 0), unbroken[5])


def test_a_rerun_leaves_no_stale_masks_and_spares_other_files(video, tmp_path):
    assert run(video, tmp_path, "--masks", "--overlay") == 0
    (tmp_path / "masks/notes.txt").write_text("mine")
    assert run(video, tmp_path, "--masks", "--end", 0.08) == 0
    visible = {name for name in contents(tmp_path) if name[0] != "."}
    assert visible == {"tracks.csv", "masks/000000.png", "masks/000001.png", "masks/notes.txt"}


@pytest.mark.parametrize("name", ["tracks.csv", "masks/000007.png"])
def test_a_file_that_we_did_not_write_is_noticed_before_the_work(video, tmp_path, capsys, monkeypatch, name):
    monkeypatch.delattr(vm.Segmenter, "_apply")
    (tmp_path / "masks").mkdir()
    (tmp_path / name).write_text("mine")
    assert run(video, tmp_path, "--masks") == 2
    assert contents(tmp_path) == {name: b"mine"} and "did not write" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "code"), [(KeyboardInterrupt, 130), (OSError(28, "No space left on device"), 2)]
)
def test_ctrl_c_or_a_full_disk_leaves_the_earlier_result(video, tmp_path, monkeypatch, capsys, error, code):
    assert run(video, tmp_path, "--masks", "--end", 0.2) == 0
    before, apply = contents(tmp_path), vm.Segmenter._apply

    def failing(self, frame, time, foresight):
        if time > 1:
            raise error
        return apply(self, frame, time, foresight)

    monkeypatch.setattr(vm.Segmenter, "_apply", failing)
    assert run(video, tmp_path, "--masks", "--overlay") == code
    assert contents(tmp_path) == before and capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--absorb-after", "0"], "absorb_after"),
        (["--line", "1,2,3"], "a line"),
        (["--line", "0,200,640,200"], "outside the 160x120 frame"),
        (["--line", "a=0,9,99,9", "--line", "a=9,0,9,99"], "two lines"),
        (["--zone", "0,0,9,9"], "a zone"),
        (["--interval", "60"], "needs a --line"),
        (["--ground", "0,0,0,0"], "four or more"),
        (["--detections", __file__], "must be a number"),
        (["--detections", __file__, "--masks"], "none are made"),
        (["--tracks", __file__], "not a table of tracks"),
        (["--roi", "nowhere.png"], "nowhere.png"),
        (["--roi", "500,500,600,500,600,600"], "covers none"),
        (["--resume", __file__], "not a saved segmenter"),
        (["--start", "99"], "no frames"),
    ],
)
def test_a_bad_option_gets_one_line_and_no_folder(video, tmp_path, capsys, flags, cause):
    assert run(video, tmp_path / "out", *flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "out").exists()


@pytest.mark.parametrize("content", [b"", b"not a video\n" * 99])
def test_a_bad_file_gets_one_line(tmp_path, capfd, content):
    (tmp_path / "bad.mp4").write_bytes(content)
    assert run(tmp_path / "bad.mp4", tmp_path / "out") == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "bad.mp4" in line


def test_a_truncated_file_gives_what_can_be_read_and_says_so(video, tmp_path, capsys):
    (tmp_path / "cut.mp4").write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 4])
    assert run(tmp_path / "cut.mp4", tmp_path / "out", "--masks") == 0
    assert 10 < len(list(tmp_path.glob("out/masks/*"))) < 50 and "cut.mp4" in capsys.readouterr().err


def test_the_same_pictures_give_the_same_masks_however_they_come(crossing, video, tmp_path):
    want = masks(crossing)
    for number, frame in enumerate(crossing, 1):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame[..., ::-1].astype(np.uint16) * 257)
    (tmp_path / "Thumbs.db").write_text("")
    opaque = np.pad(crossing, [(0, 0)] * 3 + [(0, 1)], constant_values=255)
    for source in (tmp_path, crossing / 255, opaque, list(crossing)):
        np.testing.assert_array_equal(masks(source), want)
    compressed = masks(video)
    assert np.count_nonzero(compressed & want) > 0.8 * np.count_nonzero(compressed | want)


def test_memory_stays_flat(crossing):
    steps, used = vm.segment(list(crossing[::2, :48, :64]) * 60, fps=10), []
    for _ in islice(steps, 100):
        pass
    tracemalloc.start()
    for _ in range(2):
        assert sum(len(step.sightings) for step in islice(steps, 500)) > 50
        gc.collect()
        snapshot = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/foreground/*")])
        used.append(sum(trace.size for trace in snapshot.traces))
    tracemalloc.stop()
    assert used[1] - used[0] < 20_000
