"""The parts of the speed benchmark, which benchmarks/speed.py runs."""
