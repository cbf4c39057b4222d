"""One package for each use of the pipeline: its policy extension, and its service or middleware."""
