"""What the process is for, which decides what is worth importing."""

# Set by the command before any detector is defined. Importing scikit-learn takes longer than a
# small scan, and only Python programs can use the detectors as its estimators.
command_only = False
