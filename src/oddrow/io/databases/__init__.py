"""Reading from databases. Each has a module whose `connected` gives a read-only `Session`."""
