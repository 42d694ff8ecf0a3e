"""Each compiled per-pixel loop against a slow twin, mostly the general mixture batched over pixels."""

import cv2
import numba
import numpy as np
import pytest

from vidmixlib.alignment.poses import Pose, corners
from vidmixlib.foreground import background, evidence, scaling
from vidmixlib.foreground.absorption import Absorption
from vidmixlib.foreground.additions import look_ahead, shadows, spatial
from vidmixlib.foreground.additions.ghosts import Ghosts, Regions
from vidmixlib.foreground.additions.lighting import Lighting
from vidmixlib.foreground.additions.steadying import Steadier, to_frame
from vidmixlib.foreground.background import COUNT, MEAN, VARIANCE, Background
from vidmixlib.foreground.object_colours import ObjectColours
from vidmixlib.video.colour import to_planes

F = np.float32
SHAPE = (9, 45)  # not a multiple of any vector's width


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def random_planes(rng, shape=SHAPE):
    return (rng.normal(size=(3, *shape)) * [[[5]], [[2]], [[2]]] + [[[120]], [[3]], [[-3]]]).astype(F)


def random_background(rng, shape=SHAPE):
    model = Background(random_planes(rng, shape))
    state = model.state
    state[:, :, COUNT] = -np.sort(-rng.uniform(0.5, 9, state[:, :, COUNT].shape), 1)
    state[:, :, VARIANCE:] = rng.uniform(1, 12, state[:, :, VARIANCE:].shape)
    state[:, 1:, MEAN:VARIANCE] = state[:, :1, MEAN:VARIANCE] + rng.normal(0, 2, (shape[0], 2, 3, shape[1]))
    return model


def points(planes):
    return np.moveaxis(planes, 0, -1)[:, :, None]


def assert_same_mixture(got, want):
    order = np.argsort(-want.counts)[: np.count_nonzero(want.counts)]
    used = got.counts > 0
    np.testing.assert_allclose(got.counts[used], want.counts[order], rtol=1e-3)
    np.testing.assert_allclose(got.means[used], want.means[order], atol=5e-3)
    np.testing.assert_allclose(got.covariances[used], want.covariances[order] * np.eye(3), rtol=3e-3)


def test_learning_is_the_general_mixtures_update(rng):
    model, planes = random_background(rng), random_planes(rng)
    planes[0, :, ::7] = 220
    held = rng.choice(np.uint8([0, 0, 0, background.BROADEN, 255]), SHAPE)
    planes[0][(held == background.BROADEN) & (planes[0] == 220)] = 135
    before, twins = model.state.copy(), {pixel: model.mixtures(*pixel) for pixel in np.ndindex(SHAPE)}
    model.learn(planes, held, 0.9, slice(1, None, 2))

    for (y, x), twin in twins.items():
        colour = planes[:, y, x]
        if held[y, x] == 255 or y % 2 == 0:
            np.testing.assert_array_equal(model.state[y, ..., x], before[y, ..., x])
            continue
        if not held[y, x] and twin.log_density([colour]) < np.log(background.NOVELTY):
            twin.counts *= (0.9, 0.9, 0)
            twin.add(1, colour, np.diag(background.NEW_VARIANCE))
        else:
            twin.update([colour], forgetting=0.9)
        assert_same_mixture(model.mixtures(y, x), twin)
    np.testing.assert_array_equal(model.picture, model.state[:, 0, MEAN:VARIANCE].swapaxes(0, 1))


def test_tidying_is_the_general_mixtures_pruning_and_merging(rng):
    model = random_background(rng)
    model.state[:, 2, COUNT] = 1e-4
    twins = {pixel: model.mixtures(*pixel) for pixel in np.ndindex(SHAPE)}
    model.tidy()
    for pixel, twin in twins.items():
        twin.prune(background.MIN_WEIGHT)
        twin.merge(background.MERGE_DIVERGENCE)
        assert_same_mixture(model.mixtures(*pixel), twin)
    assert {len(twin.counts) for twin in twins.values()} == {1, 2}


def slow_evidence(planes, model, object_colours, kinds):
    """Log odds and flags of the pixels off the border, with true exponentials and no pixel skipped."""
    e, (luma, cb, cr), (ground, ground_cb, ground_cr) = evidence, planes, model.picture
    mixtures, ratio = model.mixtures(), (luma + 1) / (ground + 1)
    main = mixtures.log_joint(points(planes))[..., 0, 0] - np.log(mixtures.weights[..., 0])
    doubtful = main < np.log(background.SURE)
    steps = (1, 1), (-1, 1), (1, 0), (-1, 0)
    west, east, north, south = (np.roll(luma, *s) - ratio.clip(max=1) * np.roll(ground, *s) for s in steps)
    slopes = 4 * np.square(np.gradient(ground)).sum(0)
    error = np.minimum((east - west) ** 2 + (south - north) ** 2, 2 * (luma - ground) ** 2)
    edge = error / (8 * (mixtures.covariances[..., 0, 0, 0] + 3) + slopes / 4)
    own = luma - ratio.clip(max=1) * ground
    rough = np.minimum(abs(west - own), abs(east - own)) + np.minimum(abs(north - own), abs(south - own))
    variance = 9 + 0.02 * (ground_cb**2 + ground_cr**2)
    hue = ((cb - ratio * ground_cb) ** 2 + (cr - ratio * ground_cr) ** 2) / variance
    depth = (2 * ratio - 1).clip(min=0) * (ratio < 1)
    soft = e.SOFT_IN_SUN * depth / (1 + (hue + edge / 2) / 8) ** 4 / (2 * np.pi * variance * (ground + 1))
    cells = (luma // 16).astype(int), np.rint(cb / 8).astype(int) + 8, np.rint(cr / 8).astype(int) + 8
    foreground, texture = object_colours.table.reshape(16, 17, 17)[cells], 1 + e.TEXTURE * edge
    density = np.exp(mixtures.log_density(points(planes))[..., 0]) / texture
    odds = np.log(foreground * texture / (density + soft + 1e-20)) + e.PRIOR
    changed, kind = (
        doubtful & (density < e.UNEXPLAINED * foreground),
        kinds[(ratio.clip(0, 1) * 20).astype(int)],
    )
    core = changed & (kind == shadows.CORE) & (hue < e.CORE_HUE) & (rough < e.FLAT * (ground + 30))
    rim = (kind != shadows.NO_SHADOW) & (hue < e.RIM_HUE)
    return np.where(doubtful, odds.clip(e.LOWEST, e.HIGHEST), e.LOWEST), changed, core, rim


def test_the_evidence_is_its_formula(rng):
    model = random_background(rng, (20, 90))
    planes = random_planes(rng, (20, 90))
    planes[:, :, :20], planes[:, :, 70:] = 0.6 * model.picture[:, :, :20], model.picture[:, :, 70:]
    planes[:, 10:, 30:50] += F(3) * (random_planes(rng, (10, 20)) - model.picture[:, 10:, 30:50])
    kinds = F([0] * 11 + [2, 2] + [1] * 7 + [0])
    object_colours = ObjectColours(planes)
    object_colours.learn(planes, np.ones((20, 90), np.uint8))

    fast = evidence.weigh(planes, model.state, model.picture, object_colours.table, kinds)
    odds, *flags = (array[1:-1, 1:-1] for array in slow_evidence(planes, model, object_colours, kinds))
    errors = abs((fast.log_odds[1:-1, 1:-1] - 128.0) / evidence.NAT - odds)
    assert np.mean(errors < 0.08) > 0.995 and np.mean(abs(odds) < 2.9) > 0.03
    for got, want in zip(fast[1:], flags, strict=True):
        # Rims are marked only around doubtful pixels, which the last columns have none of.
        assert np.mean(((got[1:-1, 1:-1] > 0) == want)[:, :68]) > 0.995 and want.mean() > 0.1


def test_threads_change_nothing(make_stage, monkeypatch):
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        stage = make_stage(800, 600)
        segmenter = stage.settled(2)
        segmenter.apply(stage.frame((100, 100, 90, 420)))
        results.append((segmenter.probability, segmenter.background))
    np.testing.assert_equal(*results)


def test_visits_are_scored_as_a_plain_loop_does(rng):
    colours = rng.integers(60, 200, (3, 3))
    frames = (colours[rng.integers(3, size=(11, 2, 19))] + rng.integers(11, size=(11, 2, 19, 3))).astype(
        np.int16
    )
    scores = np.zeros((4, 2, 19), F)
    look_ahead.score_visits(0, 2, frames.transpose(0, 3, 1, 2).copy(), 3, scores)
    for candidate, y, x in np.ndindex(scores.shape):
        away, visits, stayed = True, 0, 0
        own = frames[3 * candidate, y, x]
        for distance in abs(frames[:, y, x] - own).sum(1) * 158.0 / (min(own[0], 128) + 30):
            if distance < look_ahead.SAME:
                visits, stayed, away = visits + away, stayed + 1, False
            away |= distance > look_ahead.GONE
        assert scores[candidate, y, x] == pytest.approx(visits + look_ahead.STAY * stayed / 11, rel=1e-5)


@pytest.mark.parametrize("shape", [(2, 2, 3), (9, 75, 3)])
def test_halving_averages_each_block(rng, shape):
    image = rng.integers(256, size=shape, dtype=np.uint8)
    total = sum(
        image[y : shape[0] - 1 + y : 2, x : shape[1] - 1 + x : 2].astype(int) for y, x in np.ndindex(2, 2)
    )
    np.testing.assert_array_equal(scaling.halve(image), (total + 2) // 4)


def test_sharpening_is_a_joint_bilateral_vote(rng):
    fine = rng.integers(256, size=(12, 38, 3), dtype=np.uint8)
    coarse, mask = scaling.halve(fine), (rng.random((6, 19)) < 0.3).astype(np.uint8) * 255
    want = mask.repeat(2, 0).repeat(2, 1)
    for y, x in np.ndindex(10, 36):
        cells = np.s_[y // 2 : y // 2 + 2, x // 2 : x // 2 + 2]
        weights = 1 / (200 + abs(coarse[cells] - fine[y + 1, x + 1].astype(float)).sum(-1) ** 2)
        weights[y % 2, x % 2] *= 2
        want[y + 1, x + 1] = 255 * (weights[mask[cells] > 0].sum() > weights.sum() / 2)
    np.testing.assert_array_equal(scaling.sharpen(mask, coarse, fine), want)


def test_the_light_is_measured_round_an_object_and_divided_out(stage, rng):
    light = rng.uniform(0.6, 0.9, 3) * np.linspace(0.8, 1.3, 160)[:, None]
    car, picture, lighting = (40, 30, 30, 20), to_planes(stage.ground), Lighting((120, 160))
    frame = stage.frame(car, light=light)
    for _ in range(3):
        lighting.follow(frame, picture, stage.mask())
    lighting.learn(1.0)
    assert abs(lighting.relight(picture) - stage.ground * light).mean() < 1.5
    *gains, tilt, doubt = (cv2.resize(plane, (160, 120)) for plane in lighting.field)
    unlit = to_planes(frame * np.stack(gains, -1) * (1 + tilt * (picture[0] / 128 - 1))[..., None])
    forgiven = doubt * (picture[0] + 20) * [[[1]], [[0.25]], [[0.25]]]
    want, unclipped = unlit - (unlit - picture).clip(-forgiven, forgiven), frame.max(-1) < 250
    np.testing.assert_allclose(
        lighting.normalise(frame, picture)[:, unclipped], want[:, unclipped], atol=0.01
    )


def test_a_known_pose_is_recovered(stage, rng):
    pose = Pose.of(*rng.uniform(-9, 9, 2), rng.uniform(0.99, 1.01), rng.uniform(-1, 1))
    steadier = Steadier(to_planes(stage.ground)[0])
    assert steadier.find_pose(stage.frame()) == Pose()
    found = steadier.find_pose(to_frame(stage.frame((40, 30, 30, 20), light=rng.uniform(0.5, 1.3)), pose))
    assert abs(found(corners(160, 120)) - pose(corners(160, 120))).max() < 0.5


def test_shadow_votes_are_their_formula(rng):
    picture, learner = random_planes(rng), shadows.Shadows()
    planes = (picture * rng.choice([0.52, 0.63], SHAPE[0])[:, None].cumprod(1)).astype(F)
    planes[:, 4:] = 0.62 * random_planes(rng)[:, 4:]
    passing = (rng.random(SHAPE) < 0.8).astype(np.uint8)
    learner.learn(planes, picture, passing)
    seen, behind = (2 * np.array(np.gradient(array[0])) for array in (planes, picture))
    ratio, sizes = (planes[0] + 1) / (picture[0] + 1), [np.square(slope).sum(0) for slope in (seen, behind)]
    hue = np.square(planes[1:] - ratio * picture[1:]).sum(0) / (9 + 0.02 * np.square(picture[1:]).sum(0))
    voters = np.pad(passing[1:-1, 1:-1] > 0, 1) & (sizes[0] < 50 + 2 * sizes[1] * ratio**2) & (hue < 8)
    votes = ((seen * behind).sum(0) / np.sqrt((sizes[0] + 10) * (sizes[1] + 30)))[voters]
    want = [np.bincount((20 * ratio[voters]).astype(int), weights, 21) for weights in (votes, abs(votes))]
    assert voters.sum() > 100
    np.testing.assert_allclose(learner.votes, want, atol=1e-3)


def test_motion_and_the_cusum_are_their_formulas(rng):
    last = random_planes(rng)
    absorption, candidate, cusum = Absorption(last), last.astype(float), np.zeros(SHAPE)
    for _ in range(12):
        planes, changed = random_planes(rng), rng.random(SHAPE) < 0.9
        change = np.floor(abs(planes - last).sum(0) + 0.5).astype(np.uint8)
        np.testing.assert_array_equal(absorption.motion(planes)[0], cv2.GaussianBlur(change, (3, 3), 0))
        assert absorption.stationary(planes, changed.astype(np.uint8), 7.0, 0.25, 99.0) is None
        match, watched = changed & (abs(planes - candidate).sum(0) < 14), changed | (cusum > 0)
        cusum = np.where(match, cusum + 0.25, (cusum - 1).clip(min=0))
        candidate += watched * np.where(match, 0.1, cusum == 0) * (planes - candidate)
        last = planes
    np.testing.assert_allclose(absorption.cusum, cusum)
    assert cusum.max() == 3


def test_outlines_and_likenesses_are_their_formulas(rng):
    picture = random_planes(rng, (20, 30))
    planes, labels = picture + random_planes(rng, (20, 30)) - 100, np.zeros((20, 30), np.int32)
    labels[4:14, 5:25] = 1
    votes = []
    for inside, outside in [
        (np.s_[:, 4:14, 6], np.s_[:, 4:14, 3]),
        (np.s_[:, 4:14, 23], np.s_[:, 4:14, 26]),
        (np.s_[:, 5, 5:25], np.s_[:, 2, 5:25]),
        (np.s_[:, 12, 5:25], np.s_[:, 15, 5:25]),
    ]:
        seen, behind = (abs(image[inside] - picture[outside]).sum(0) for image in (planes, picture))
        votes += list((seen - behind) / (seen + behind + 10 + 0.2 * picture[outside][0]))
    slopes = [2 * np.array(np.gradient(image[0]))[:, 6:12, 7:23] for image in (planes, picture)]
    seen, behind = np.square(slopes).sum(1)
    weights = (seen + behind) / (seen + behind + 100)
    cosines = (slopes[0] * slopes[1]).sum(0) / np.sqrt((seen + 10) * (behind + 10))
    regions = Regions.of(labels, 2, planes, picture)
    assert regions.outline[1] == pytest.approx(sum(votes) / (len(votes) + 8), rel=1e-3)
    assert regions.likeness[1] == pytest.approx((weights * cosines).sum() / (weights.sum() + 8), rel=1e-3)


@pytest.mark.parametrize("in_background", [True, False])
def test_a_ghost_is_the_region_whose_outline_is_in_the_background(stage, in_background):
    car = (40, 30, 30, 20)
    empty, occupied, changed = to_planes(stage.frame()), to_planes(stage.frame(car)), stage.mask(car)
    planes, picture = (empty, occupied) if in_background else (occupied, empty)
    ghosts, still = Ghosts(changed.shape), np.full_like(changed, 255)
    assert ghosts.find(planes, picture, changed, ~still) is None
    first = next(
        filter(
            lambda found: found is not None, (ghosts.find(planes, picture, changed, still) for _ in range(3))
        ),
        None,
    )
    np.testing.assert_array_equal(first, stage.mask((38, 28, 34, 24)) if in_background else None)


def test_smoothing_is_a_mean_field_step(rng):
    odds, last = rng.integers(80, 185, SHAPE, np.uint8), rng.choice(np.uint8([0, 255]), SHAPE)

    def blur(image):
        return cv2.GaussianBlur(image, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)

    nats = (odds - 128.0) / 16
    want = 0.6 * nats + 4 * blur((blur(nats) + 0.5 * (last / 128 - 1)).clip(-1, 1))
    np.testing.assert_allclose((spatial.smooth(odds, last, 0 * last) - 128.0) / 16, want, atol=0.08)


def test_an_outline_is_covered_by_its_share_of_the_difference_inside(rng):
    picture, mask = random_planes(rng, (30, 40)), np.zeros((30, 40), np.uint8)
    planes, shares = picture.copy(), rng.random(14)
    mask[5:25, 5:25] = mask[5:25, 32:34] = 255
    planes[0, 5:25, 6:25] += 99
    planes[0, 8:22, 5] += 100 * shares - 1
    covered = spatial.coverage(mask, planes, picture)
    np.testing.assert_allclose(covered[8:22, 5], (128 * shares.clip(0.01) / 0.42).clip(max=255), atol=7)
    np.testing.assert_array_equal(covered[:, 6:], mask[:, 6:], "pure and thin parts are left alone")


def test_the_empty_scenes_moments_are_those_of_the_frames_that_show_it(rng):
    frames = np.rint(100 + rng.uniform(-1.4, 1.4, (20, 3, *SHAPE))).astype(np.int16)
    frames[[3, 4, 11]] += 60
    shown = np.delete(frames, [3, 4, 11], 0)
    mean, variance = look_ahead.empty_scene(frames, 20)
    np.testing.assert_allclose(mean, shown.mean(0), atol=0.05)
    guess = np.array(background.NEW_VARIANCE)[:, None, None]
    flutter = variance - (17 * shown.var(0) + guess / 2) / 17.5
    assert flutter.min() > -0.1 and flutter[0].max() < 2.4 and flutter[1:].max() < 0.3


def test_installing_keeps_the_old_colour_and_allows_for_edges(rng):
    model, planes, where = random_background(rng), random_planes(rng), rng.random(SHAPE) < 0.5
    before = model.state.transpose(0, 3, 1, 2).copy()
    model.install(planes, where, 1.0)
    after = model.state.transpose(0, 3, 1, 2)
    spans = np.stack([cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, None) for plane in planes], -1)
    np.testing.assert_array_equal(after[~where], before[~where])
    np.testing.assert_array_equal(after[where, 1, MEAN:], before[where, 0, MEAN:])
    np.testing.assert_array_equal(after[where, 0, MEAN:VARIANCE], planes[:, where].T)
    np.testing.assert_allclose(
        after[where, 0, VARIANCE:], background.NEW_VARIANCE + (spans[where] / 4) ** 2, 1e-5
    )
