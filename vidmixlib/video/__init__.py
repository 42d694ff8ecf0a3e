"""Reading and writing video: the only place that knows about codecs."""

from vidmixlib.video.base import Crop, Frame, Size, Video
from vidmixlib.video.clips import Clip, clip_bytes, frame_at, write_clips
from vidmixlib.video.sources import Source, open_video, read_picture
from vidmixlib.video.streaming import prefetch, with_progress
from vidmixlib.video.writer import VideoWriter

__all__ = [
    "Clip",
    "Crop",
    "Frame",
    "Size",
    "Source",
    "Video",
    "VideoWriter",
    "clip_bytes",
    "frame_at",
    "open_video",
    "prefetch",
    "read_picture",
    "with_progress",
    "write_clips",
]
