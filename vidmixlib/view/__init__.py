"""Pictures of results, and the scenery of the notebooks."""
