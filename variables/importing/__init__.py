"""The one import path: records are gathered, planned and applied in one transaction."""
