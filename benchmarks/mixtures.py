"""Divergences and reduction against scikit-learn: python benchmarks/mixtures.py [SECTION ...]

Times are wall-clock, so run it on a quiet machine.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import product
from timeit import repeat
from typing import Any

import numpy as np
from measuring import print_table
from sklearn.mixture import GaussianMixture

from vidmixlib.mixtures import (
    Mixture,
    divergence,
    experiments,
    kl_bounds,
    kl_divergence,
    reduce_mixture,
    reduction,
)


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def to_sklearn(p: Mixture) -> GaussianMixture:
    model = GaussianMixture(p.n_components, random_state=0)
    model.weights_, model.means_, model.covariances_ = p.weights, p.means, p.covariances
    model.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(p.covariances)).mT
    return model


def sklearn_monte_carlo(p: GaussianMixture, q: GaussianMixture) -> float:
    points, _ = p.sample(10_000)
    return np.mean(p.score_samples(points) - q.score_samples(points))


def refit(p: Mixture, n_components: int) -> Mixture:
    return Mixture.from_sklearn(GaussianMixture(n_components, random_state=0).fit(p.sample(10_000, seed=1)))


def speed() -> None:
    """12 components against 8, best of 30 calls. The paper's MC10000 / variational is 326."""
    columns = []
    for dimension in (5, 20):
        seconds = experiments.seconds(dimension, repeats=30)
        p, q = experiments.random_pair(dimension, 0.4, np.random.default_rng(0))
        others = {
            "scikit-learn MC10000": partial(sklearn_monte_carlo, to_sklearn(p), to_sklearn(q)),
            "kl_bounds": partial(kl_bounds, p, q),
            "building both mixtures": partial(rebuild, p, q),
        }
        seconds |= {name: min(repeat(call, number=1, repeat=30)) for name, call in others.items()}
        columns.append(
            {name: f"{1e3 * value:.3g} ms" for name, value in seconds.items()}
            | {
                "MC10000 / variational": f"{seconds['MC10000'] / seconds['variational']:.0f}x",
                "scikit-learn MC10000 / ours": f"{seconds['scikit-learn MC10000'] / seconds['MC10000']:.1f}x",
            }
        )
    print_table(
        ["", "d = 5", "d = 20"], [(name, *(column[name] for column in columns)) for name in columns[0]]
    )


def reducing_speed() -> None:
    """500 components to 10, against fitting scikit-learn to 10,000 samples: the median of five mixtures."""
    rows = []
    for dimension, epsilon in product((2, 5, 20), (0.025, 0.4)):
        mixtures = [
            experiments.random_mixture(500, dimension, epsilon, np.random.default_rng(s)) for s in range(5)
        ]
        ours, peer = np.transpose(
            [[timed(fit, p, 10)[1] for fit in (reduce_mixture, refit)] for p in mixtures]
        )
        rows.append((dimension, epsilon, f"{1e3 * np.median(ours):.0f} ms", f"{np.median(peer / ours):.1f}x"))
    print_table(["d", "ε", "`reduce_mixture`", "Speed"], rows)


def rebuild(*mixtures: Mixture) -> list[Mixture]:
    return [Mixture(p.weights, p.means, p.covariances) for p in mixtures]


def accuracy() -> None:
    """12 components against 8 at d = 5: means of 100 pairs; Monte Carlo, then the rest relative to it."""
    for epsilon in experiments.TABLE_1:
        rng = np.random.default_rng(0)
        pairs = [experiments.random_pair(5, epsilon, rng) for _ in range(100)]
        means = {
            method: np.mean([kl_divergence(p, q, method, seed=rng) for p, q in pairs])
            for method in divergence.METHODS
        }
        means["lower"], means["upper"] = np.mean([kl_bounds(p, q) for p, q in pairs], axis=0)
        truth = means.pop("monte_carlo")
        print(
            f"ε = {epsilon}: {truth:.2f},", ", ".join(f"{k} {v / truth - 1:+.1%}" for k, v in means.items())
        )


def reducing() -> None:
    """500 components to 10, five mixtures a row. KL on 100,000 shared samples; the peer refits on 10,000."""
    methods = {"peer": refit} | {name: partial(reduce_mixture, method=name) for name in reduction.METHODS}
    for dimension in (2, 5, 20):
        for epsilon in (0.025, 0.4):
            errors = np.empty((len(methods), 5))
            for seed in range(5):
                p = experiments.random_mixture(500, dimension, epsilon, np.random.default_rng(seed))
                points = p.sample(100_000, seed=99)
                log_p = p.log_density(points)
                for row, method in enumerate(methods.values()):
                    errors[row, seed] = np.mean(log_p - method(p, 10).log_density(points))
            print(f"d = {dimension}, ε = {epsilon}")
            for name, error in zip(methods, errors, strict=True):
                print(
                    f"  {name:12} KL {error.mean():.4f}, this / peer {error.mean() / errors[0].mean():.2f} "
                    f"(worst {np.max(error / errors[0]):.2f})"
                )


def large() -> None:
    """Diagonal mixtures of 300 components in 10,000 dimensions. Memory includes both mixtures."""
    tracemalloc.start()
    rng, shape = np.random.default_rng(0), (300, 10_000)
    p, q = (Mixture(np.ones(300), rng.normal(size=shape), rng.uniform(0.5, 2, shape)) for _ in range(2))
    calls = {method: partial(kl_divergence, p, q, method) for method in divergence.METHODS}
    calls |= {"kl_bounds": partial(kl_bounds, p, q), "reduce_mixture": partial(reduce_mixture, p, 10)}
    for name, call in calls.items():
        tracemalloc.reset_peak()
        result, taken = timed(call)
        print(f"{name}: {result}, {taken:.1f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


if __name__ == "__main__":
    sections = {section.__name__: section for section in (speed, reducing_speed, accuracy, reducing, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}")
    chosen = parser.parse_args().sections
    if not set(chosen) <= set(sections):
        parser.error(f"choose from {', '.join(sections)}")
    for section in map(sections.__getitem__, chosen or sections):
        print(f"{section.__doc__}\n")
        section()
