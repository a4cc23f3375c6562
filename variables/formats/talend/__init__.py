"""Talend: the items of a project, and the files that a built job reads its context from."""
