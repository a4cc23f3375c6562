"""Benchmarks. `make bench` and `make bench-peers` run them, and docs/benchmarks.md gives the method."""
