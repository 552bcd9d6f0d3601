"""Each published method's own experiments. A module's `run(data)` prints Markdown tables."""
