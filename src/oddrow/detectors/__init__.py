"""One method a file. The base class owns validation, blocks, thresholds and reasons."""
