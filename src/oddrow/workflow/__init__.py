"""The jobs that users ask for, from input to result."""
