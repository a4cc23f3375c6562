"""The project file: one YAML text that declares a project's contexts, sources, variables and jobs."""
