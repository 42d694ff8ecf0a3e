"""A notebook viewer for what the segmenter makes of a video."""

from vidmixlib.view.segmentation.widget import SegmentationViewer

__all__ = ["SegmentationViewer"]
