"""Sample footage that works offline. Sources, credit and licences are in data/README.md."""

from vidmixlib.samples.files import PHOTOS, bikes, city, cockatoo, photo, traffic, windowsill
from vidmixlib.samples.road_junction import Junction, junction
from vidmixlib.samples.virtual_camera import HomeVideo, home_video, home_video_file

__all__ = [
    "Junction",
    "junction",
    "HomeVideo",
    "home_video",
    "home_video_file",
    "PHOTOS",
    "bikes",
    "city",
    "cockatoo",
    "photo",
    "traffic",
    "windowsill",
]
