"""A camera follows a magenta figure across a photograph."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import vidmixlib as vm
from vidmixlib.alignment.poses import Pose, corners
from vidmixlib.cli import main
from vidmixlib.errors import InputError
from vidmixlib.panoramas.painting import paint
from vidmixlib.panoramas.placed import CLEAR, OVERLAY, Placed
from vidmixlib.panoramas.sheets import LevelSheet
from vidmixlib.storage import jpeg

WIDTH, HEIGHT, FRAMES, STEP = 320, 180, 100, 4
FIGURE = 32 * 70  # pixels
PHOTO = (30 + 0.7 * cv2.resize(vm.samples.photo("courtyard"), (720, 400), interpolation=cv2.INTER_AREA))[
    110:290
]


def shot(index, figure=True, gain=1.0):
    frame = (PHOTO[:, STEP * index :][:, :WIDTH] * gain).clip(0, 255).astype(np.uint8)
    if figure:
        left, top = 144 + round(25 * np.sin(index / 6)), 55 + round(10 * np.cos(index / 4))
        frame[top : top + 70, left : left + 32] = 230, 20, 230
    return frame


def figures(picture):
    """The areas of the magenta things, in figures."""
    magenta = cv2.inRange(np.ascontiguousarray(picture[..., :3]), (150, 0, 150), (255, 100, 255))
    return [area / FIGURE for area in cv2.connectedComponentsWithStats(magenta)[2][1:, -1] if area > 10]


def painted(frames, visible):
    """`frames` maps indices to pictures, whose true poses are used."""
    candidates = [
        Placed(index, frame[::4, ::4].copy, visible, (WIDTH, HEIGHT), Pose.of(160 + STEP * index, 90), 0)
        for index, frame in frames.items()
    ]
    width = WIDTH + STEP * max(frames)
    return jpeg.decode(paint(candidates, lambda some: [frames[p.row] for p in some], width, HEIGHT, 1).jpeg)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, save_video):
    folder = tmp_path_factory.mktemp("pan")
    vm.summarize(save_video(folder / "pan.mp4", [shot(i) for i in range(FRAMES)])).save(
        folder / "summary.npz"
    )
    return folder


@pytest.fixture(scope="module")
def scene(folder):
    (scene,) = vm.load(folder / "summary.npz").scenes()
    return scene


def test_the_stored_panorama_shows_the_figure_once_and_whole(scene):
    assert figures(scene.panorama()) == pytest.approx([1], abs=0.08)


def test_the_empty_place_is_the_photograph(scene):
    picture = scene.panorama(crop=True)
    assert not figures(picture) and picture.shape[0] > 0.9 * HEIGHT and picture.shape[1] > 0.93 * 716
    photo, picture = PHOTO.astype(np.float32), picture.astype(np.float32)
    _, _, corner, _ = cv2.minMaxLoc(cv2.matchTemplate(photo, picture[8:-8, 8:-8], cv2.TM_SQDIFF))
    start = np.float32([[1, 0, corner[0] - 8], [0, 1, corner[1] - 8]])
    _, matrix = cv2.findTransformECC(picture[..., 1].copy(), photo[..., 1].copy(), start)
    truth = cv2.warpAffine(photo, matrix, picture.shape[1::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    assert cv2.PSNR(truth[4:-4, 4:-4], picture[4:-4, 4:-4]) > 32


@pytest.mark.parametrize("moments", [1, 3])
def test_each_moment_shows_the_whole_figure(scene, moments):
    assert figures(scene.panorama(moments=moments)) == pytest.approx([1] * moments, abs=0.08)


def test_a_still_camera_sees_behind_a_passer_by(tmp_path, save_video):
    frames = [shot(0, figure=False) for _ in range(60)]
    for index, frame in enumerate(frames):
        frame[60:130, 20 + 4 * index :][:, :32] = 230, 20, 230
    (scene,) = vm.summarize(save_video(tmp_path / "still.mp4", frames)).scenes()
    assert not figures(scene.panorama(1))
    assert figures(scene.panorama(moments=3)) == pytest.approx([1] * 3, abs=0.08)


def test_a_stamp_is_whole_in_one_picture_and_absent_from_several():
    frames, visible = (
        {i: shot(i, figure=False) for i in range(0, FRAMES, 11)},
        np.full((36, 64), CLEAR, np.uint8),
    )
    visible[29:35, 45:62] = OVERLAY
    for frame in frames.values():
        frame[150:170, 230:305] = 230, 20, 230
    assert figures(painted({0: frames[0]}, visible)) == pytest.approx([20 * 75 / FIGURE], abs=0.05)
    assert not figures(painted(frames, visible))


@pytest.mark.parametrize("first", [0.6, 1.4])
def test_one_pictures_exposure_is_not_carried_along_the_pan(first):
    frames = {i: shot(i, figure=False, gain=first if i == 44 else 1) for i in range(0, FRAMES, 11)}
    picture = painted(frames, np.full((36, 64), CLEAR, np.uint8))
    gains = picture[:, :700].reshape(HEIGHT, 14, -1).mean((0, 2)) / PHOTO[:, :700].reshape(
        HEIGHT, 14, -1
    ).mean((0, 2))
    assert abs(gains - 1).max() < 0.12 and abs(np.diff(gains)).max() < 0.05


def test_an_arc_is_unrolled_but_a_rolling_camera_bends_nothing():
    turns = np.exp(1j * np.linspace(-0.6, 0.6, 13))
    arc = [Pose(turn, -1000j * turn) for turn in turns]
    rolling = [Pose(turn, 100 * index) for index, turn in enumerate(turns)]
    for poses in arc, rolling:
        sheet = LevelSheet.round([pose(corners(WIDTH, HEIGHT)) for pose in poses], poses, 1)
        centres = np.array([sheet.project(np.array([pose.shift]))[0] for pose in poses])
        assert np.ptp(centres.imag) < 12  # the arc sags by 175
        dot = np.zeros((9, 9, 3), np.uint8)
        dot[4, 4] = 255
        matrix = Pose(1, poses[2].shift - 4.5 - 4.5j).matrix()
        drawn = sheet.warp(dot, matrix, np.s_[0 : sheet.shape[0], 0 : sheet.shape[1]])
        assert abs(complex(*cv2.minMaxLoc(drawn[..., 0])[3]) + 0.5 + 0.5j - centres[2]) < 0.8


def test_the_command_writes_a_transparent_picture_and_replaces_nothing_unasked(folder, tmp_path, capsys):
    out = tmp_path / "pan.png"
    command = ["panorama", str(folder), "--scene", "0", "--out", str(out), "--transparent", "--scale", "0.5"]
    assert main(command) == 0
    picture, written = np.array(Image.open(out)), out.read_bytes()
    assert picture.shape == pytest.approx((90, 358, 4), rel=0.05) and picture[5:-5, 5:-5, 3].min() == 255
    assert main(command) == 2 and "--overwrite" in capsys.readouterr().err and out.read_bytes() == written


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--scene 1 --out a.png", "no scene 1"),
        ("--scene -1 --out a.png", "no scene -1"),
        ("--scene 0 --out a.mp4", "must end in"),
        ("--scene 0 --out a.jpg --transparent", "cannot be transparent"),
        ("--scene 0 --out no/a.png", "does not exist"),
        ("--scene 0 --out a.png --scale nan", "scale must be"),
        ("--scene 0 --out a.png --moments -1", "moments must be"),
    ],
)
def test_the_command_names_what_is_wrong(folder, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["panorama", str(folder), *arguments.split()]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_another_video_in_the_sources_place_is_refused(folder, tmp_path, save_video):
    source = shutil.copy(folder / "pan.mp4", tmp_path)
    scene = vm.summarize(source).scenes()[0]
    save_video(source, [shot(0)] * FRAMES)
    with pytest.raises(InputError, match="no longer the video"):
        scene.panorama(1)
