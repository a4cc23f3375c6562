"""The demo: three made-up projects, loaded from the files in `examples/` and really run."""
