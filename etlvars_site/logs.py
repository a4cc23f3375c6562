"""Logs on standard error: one JSON object a line, or plain text for a terminal."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ImproperlyConfigured


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Not the whole record: Celery's and Django's carry arguments and requests.
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def configuration(style: str, level: str) -> dict[str, Any]:
    formatters = {
        "json": {"()": JsonFormatter},
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    }
    level = level.upper()
    if style not in formatters:
        raise ImproperlyConfigured(f"ETLVARS_LOG_FORMAT is json or text, not {style!r}.")
    if level not in logging.getLevelNamesMapping():
        raise ImproperlyConfigured(f"ETLVARS_LOG_LEVEL is DEBUG, INFO, WARNING or ERROR, not {level!r}.")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": formatters,
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": style}},
        "root": {"handlers": ["stderr"], "level": level},
        "loggers": {
            "django": {"handlers": [], "level": level},
            # A refused request is the client's news. Its 4xx reply says why.
            "django.request": {"level": "ERROR" if level == "WARNING" else level},
            # These quote URLs, and an alert channel's holds its credentials.
            "apprise": {"level": "CRITICAL"},
            "urllib3": {"level": "CRITICAL"},
        },
    }
