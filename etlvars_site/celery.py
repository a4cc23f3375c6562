"""The Celery app. PostgreSQL holds all state, so a message is only a wake-up call that may be lost."""

import os
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "etlvars_site.settings")
# Celery puts these above an app's own settings, and would take another program's broker for ours.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]


def broker_url(redis_url: str) -> str:
    """Celery spells a Unix socket and redis-py's options otherwise, and checks no certificate unless it is told to."""
    url = urlsplit(redis_url)
    scheme, path, options = url.scheme, url.path, dict(parse_qsl(url.query))
    user = options.pop("username", unquote(url.username or ""))
    password = options.pop("password", unquote(url.password or ""))
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
    if scheme == "unix":
        scheme = "redis+socket"
        if "db" in options:
            options["virtual_host"] = options.pop("db")
    elif "db" in options:
        path = f"/{options.pop('db')}"
    # Celery does not start with any other, such as a timeout.
    options = {name: value for name, value in options.items() if name.startswith(("ssl_", "virtual_host"))}
    if scheme == "rediss":
        options.setdefault("ssl_cert_reqs", "required")
    return scheme and f"{scheme}://{login}{url.netloc.rpartition('@')[2]}{path}?{urlencode(options)}".rstrip("?")


app = Celery("etlvars")
app.conf.update(
    broker_url=broker_url(os.environ.get("REDIS_URL", "")),
    # A sender must not hang on a frozen Redis: the run stays queued, and the scheduler sends it again.
    broker_transport_options={"socket_timeout": 2, "socket_connect_timeout": 2, "max_retries": 0},
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,  # In a failover, Redis answers with errors until the worker connects again.
    # Acknowledged early, and never redelivered: leases in the database decide what runs again.
    task_acks_late=False,
    # It touches only late acknowledgements. Unset, each lost connection logs that tasks will be redelivered.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    task_ignore_result=True,
    task_default_queue="runs",
    worker_prefetch_multiplier=1,
    worker_disable_prefetch=True,  # A busy worker leaves the message to a free one.
    CELERY_DB_REUSE_MAX=10_000,  # Otherwise every task opens a connection of its own.
    worker_lost_wait=1,  # No result will come from a killed process, so its place is soon free again.
    worker_enable_remote_control=False,
    worker_max_memory_per_child=300_000,  # kB. After a large import or copy, a fresh process takes over.
)
app.autodiscover_tasks()
