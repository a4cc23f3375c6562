"""The home, the embedded PostgreSQL and Redis, and the processes that `etlvars up` keeps running."""
