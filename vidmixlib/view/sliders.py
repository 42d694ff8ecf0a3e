"""A figure under sliders, which still shows its picture where no kernel is running."""

import io
from collections.abc import Callable

import ipywidgets
import matplotlib.pyplot as plt

from vidmixlib.view.stills import WithStill

Range = tuple[float, float, float, float]  # lowest, highest, step, start

_BUSY = '<i role="status">Drawing…</i>'


class Sliders(WithStill, ipywidgets.VBox):
    """Calls `draw`, which makes one figure, with a keyword for each slider whenever one is moved."""

    def __init__(self, draw: Callable[..., object], **ranges: Range) -> None:
        self._draw, self.picture = draw, ipywidgets.Image(layout={"max_width": "100%"})
        self.sliders = {name: _slider(name, *limits) for name, limits in ranges.items()}
        for slider in self.sliders.values():
            slider.observe(self._redraw, "value")
        self._busy = ipywidgets.HTML(_BUSY, layout={"visibility": "hidden"})
        row = ipywidgets.HBox([*self.sliders.values(), self._busy], layout={"flex_flow": "row wrap"})
        super().__init__([row, self.picture], layout={"align_items": "flex-start"})
        self._redraw()

    def _redraw(self, _change: object = None) -> None:
        self._busy.layout.visibility = "visible"
        try:
            self._draw(**{name: slider.value for name, slider in self.sliders.items()})
            figure, png = plt.gcf(), io.BytesIO()
            figure.savefig(png, format="png", bbox_inches="tight")
            plt.close(figure)
            self.picture.value = png.getvalue()
        finally:
            self._busy.layout.visibility = "hidden"

    def _still(self) -> bytes:
        return bytes(self.picture.value)

    def __repr__(self) -> str:
        return f"<Sliders for {', '.join(self.sliders)}>"


def _slider(name: str, lowest: float, highest: float, step: float, start: float) -> ipywidgets.Widget:
    kind = ipywidgets.IntSlider if isinstance(step, int) else ipywidgets.FloatSlider
    return kind(start, min=lowest, max=highest, step=step, description=name, continuous_update=False)
