"""Measurements beside their baselines. docs/benchmarks.md has the commands and the figures."""
