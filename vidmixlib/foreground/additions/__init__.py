"""What real footage needs beyond the five steps of the per-pixel model."""
