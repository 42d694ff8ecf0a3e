"""`summarize`: pieces of video, their store and scheduling, and their assembly into a `Summary`."""
