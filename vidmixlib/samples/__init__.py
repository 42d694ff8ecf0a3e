"""Sample footage that works offline. Sources, credit and licences are in data/README.md."""

from vidmixlib.samples.files import PHOTOS, bikes, photo, traffic

__all__ = ["PHOTOS", "bikes", "photo", "traffic"]
