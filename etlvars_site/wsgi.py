"""The web application."""

import os
import select
from typing import Any

from django.conf import settings
from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, connections, reset_queries
from granian.utils.proxies import wrap_wsgi_with_proxy_headers

from etlvars_site import bodies

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "etlvars_site.settings")
application = bodies.guarded(get_wsgi_application())
if settings.PROXIES:
    application = wrap_wsgi_with_proxy_headers(application, list(settings.PROXIES))


def _drop_dead_connection(**_: Any) -> None:
    """An idle connection has something to read only if the server has ended it, as in a restart.

    Looking costs no round trip, unlike Django's health check.
    """
    connection = connections["default"]
    if connection.connection is None:
        return
    if not connection.connection.closed:
        poll = select.poll()
        poll.register(connection.connection.fileno(), select.POLLIN)
        if not poll.poll(0):
            connection.close_if_unusable_or_obsolete()
            return
    connection.close()


# Queries are not logged and no cache is used, and tidying those would take a tenth of a short request.
request_started.disconnect(reset_queries)
request_finished.disconnect(close_caches)
request_started.disconnect(close_old_connections)
request_finished.disconnect(close_old_connections)
request_started.connect(_drop_dead_connection)
