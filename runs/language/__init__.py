"""The language of jobs: steps, tests, ranges and references. Plain Python, without Django."""
