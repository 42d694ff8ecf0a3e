"""A figure under sliders, which still shows its picture where no kernel is running."""

import io
from collections.abc import Callable
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt

Range = tuple[float, float, float, float]  # lowest, highest, step, start


class Sliders(ipywidgets.VBox):
    """Calls `draw`, which makes one figure, with a keyword for each slider whenever one is moved."""

    def __init__(self, draw: Callable[..., object], **ranges: Range) -> None:
        self._draw, self.picture = draw, ipywidgets.Image(layout={"max_width": "100%"})
        self.sliders = {name: _slider(name, *limits) for name, limits in ranges.items()}
        for slider in self.sliders.values():
            slider.observe(self._redraw, "value")
        row = ipywidgets.HBox(list(self.sliders.values()), layout={"flex_flow": "row wrap"})
        super().__init__([row, self.picture], layout={"align_items": "flex-start"})
        self._redraw()

    def _redraw(self, _change: object = None) -> None:
        self._draw(**{name: slider.value for name, slider in self.sliders.items()})
        figure, png = plt.gcf(), io.BytesIO()
        figure.savefig(png, format="png", bbox_inches="tight")
        plt.close(figure)
        self.picture.value = png.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = {
            "text/plain": f"<Sliders for {', '.join(self.sliders)}>",
            "image/png": bytes(self.picture.value),
        }
        return super()._repr_mimebundle_(**options) | still


def _slider(name: str, lowest: float, highest: float, step: float, start: float) -> ipywidgets.Widget:
    kind = ipywidgets.IntSlider if isinstance(step, int) else ipywidgets.FloatSlider
    return kind(start, min=lowest, max=highest, step=step, description=name, continuous_update=False)
