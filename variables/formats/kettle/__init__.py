"""Kettle and its fork Hop: jobs, transformations, workflows and pipelines."""
