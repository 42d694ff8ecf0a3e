"""The picture that stands in for a widget wherever its kernel is not running."""

import base64
from typing import Any

from IPython.display import display

from vidmixlib.video.streaming import watched

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"

# JupyterLab prefers a trusted output's widget to its picture even when the widget is gone, and then prints
# "model not found". This output goes before the widget's, and draws the picture over that bare text.
_COVER = """<style id="{id}">
.jp-OutputArea-child:has(#{id}) {{ display: none }}
.jp-OutputArea-child:has(#{id}) + * > .jp-OutputArea-output:not(:has(*)) {{
  content: url("data:{picture_type};base64,{picture}"); display: block; width: auto; max-width: 100%;
}}
</style>"""


class WithStill:
    """For a widget that defines `_still`. List this before its other bases."""

    model_id: str

    def _still(self) -> bytes:
        """A JPEG or PNG of what the widget shows now."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        picture = self._still()
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        picture_type = "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg"
        return {"text/plain": repr(self), WIDGET_TYPE: view, picture_type: picture}, {}

    def _ipython_display_(self) -> None:
        data, _ = self._repr_mimebundle_()
        [picture_type] = (kind for kind in data if kind.startswith("image/"))
        data[picture_type] = picture = base64.b64encode(data[picture_type]).decode()
        if watched():  # batch runners store the widget's state with the notebook
            cover = _COVER.format(id=f"vm-{self.model_id}", picture_type=picture_type, picture=picture)
            display({"text/html": cover}, raw=True)
        display(data, raw=True)
