"""`vidmix segment` and `vm.segment`, on the inputs and mishaps of ordinary use."""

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
    assert (tmp_path / "mot.txt").read_text() == "".join(sighting.mot_line() for sighting in tracks)
    assert (tmp_path / "counts.csv").read_text() == "line,direction,count\n1,left,1\n1,right,1\n"
    assert (tmp_path / "crossings.csv").read_text().count("\n") == 3
    overlay = [frame.rgb() for frame in vm.open_video(tmp_path / "overlay.mp4")]
    assert len(overlay) == 50 and overlay[20][24:32, 56:72, 2].mean() > 60, "the red car is tinted"
    assert cv2.imread(str(tmp_path / "trajectories.png")).std() > 0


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
def test_a_file_that_we_did_not_write_is_never_replaced(video, tmp_path, capsys, name):
    (tmp_path / "masks").mkdir()
    (tmp_path / name).write_text("mine")
    assert run(video, tmp_path, "--masks") == 2
    assert contents(tmp_path) == {name: b"mine"} and "did not write" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "code"), [(KeyboardInterrupt, 130), (OSError(28, "No space left on device"), 2)]
)
def test_ctrl_c_or_a_full_disk_leaves_the_earlier_result(video, tmp_path, monkeypatch, capsys, error, code):
    assert run(video, tmp_path, "--masks", "--end", 0.2) == 0
    before, apply = contents(tmp_path), vm.Segmenter.apply

    def failing(self, frame, time):
        if time > 1:
            raise error
        return apply(self, frame, time)

    monkeypatch.setattr(vm.Segmenter, "apply", failing)
    assert run(video, tmp_path, "--masks", "--overlay") == code
    assert contents(tmp_path) == before and capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--absorb-after", "0"], "absorb_after"),
        (["--line", "1,2,3"], "a line"),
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
