"""From files and frames to matrices, and back to files."""
