"""The notebooks' sliders."""

import matplotlib.pyplot as plt

from vidmixlib.view.sliders import Sliders


def test_moving_a_slider_redraws_both_the_live_and_the_still_picture():
    calls, figures = [], plt.get_fignums()

    def draw(n, height):
        calls.append((n, height))
        plt.subplots(figsize=(1, 1))[1].bar(range(n), height)

    sliders = Sliders(draw, n=(1, 5, 1, 2), height=(0.0, 1.0, 0.1, 0.5))
    first = sliders._repr_mimebundle_()[0]["image/png"]
    sliders.sliders["n"].value = 4
    assert calls == [(2, 0.5), (4, 0.5)]
    assert first != sliders._repr_mimebundle_()[0]["image/png"] == sliders.picture.value
    assert first.startswith(b"\x89PNG") and plt.get_fignums() == figures
