"""Jobs that load a day: which days are done, expected and missing, and backfills of them."""
