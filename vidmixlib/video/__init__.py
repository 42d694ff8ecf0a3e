"""Reading and writing video: the only place that knows about codecs."""

from vidmixlib.video.base import Frame, Size, Video
from vidmixlib.video.sources import Source, open_video
from vidmixlib.video.streaming import prefetch, with_progress
from vidmixlib.video.writer import VideoWriter

__all__ = ["Frame", "Size", "Source", "Video", "VideoWriter", "open_video", "prefetch", "with_progress"]
