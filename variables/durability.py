"""What a PostgreSQL session runs first, on our own database and on a source alike."""

# With `off`, a crash loses commits that were acknowledged. Every other choice is at least as safe as this one.
DURABLE_COMMITS = (
    "SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'"
)
