import numpy as np
import pytest
from matplotlib.figure import Figure

from vidmixlib import InputError
from vidmixlib.view.mixtures import plot_ellipses


def test_ellipses_lie_two_deviations_out(draw):
    p, ax = draw(0, 1, 2), Figure().subplots()
    plot_ellipses(ax, p)
    outline = ax.patches[0].get_patch_transform().transform([[1, 0], [0, 1], [0.6, -0.8]])
    np.testing.assert_allclose(p.log_density(outline), p.log_density(p.means[0]) - 2)
    with pytest.raises(InputError, match="dimension 2"):
        plot_ellipses(ax, draw(0, 1, 3))
