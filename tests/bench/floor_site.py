"""Floor (a): a bare DRF view behind Django's usual middleware, with a token query and one prepared statement."""

import hashlib
import os
import threading

import psycopg
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path

settings.configure(
    SECRET_KEY=os.urandom(16).hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    },
)
application = get_wsgi_application()

from rest_framework.decorators import api_view  # noqa: E402
from rest_framework.response import Response  # noqa: E402

READ = "SELECT value FROM head WHERE name = %(name)s"
WRITE = """
    WITH moved AS (UPDATE head SET value = %(value)s WHERE name = %(name)s RETURNING *)
    INSERT INTO entry SELECT name, value, now() FROM moved RETURNING value
"""
kept = threading.local()


@api_view(["GET", "PUT"])
def value(request, name):
    if not hasattr(kept, "connection"):
        kept.connection = psycopg.connect(os.environ["FLOOR_URL"], autocommit=True, prepare_threshold=0)
    digest = hashlib.sha256(request.META["HTTP_AUTHORIZATION"].encode()).digest()
    assert kept.connection.execute("SELECT 1 FROM token WHERE digest = %s", [digest]).fetchone()
    statement, given = (READ, {}) if request.method == "GET" else (WRITE, request.data)
    return Response({"value": kept.connection.execute(statement, {"name": name, **given}).fetchone()[0]})


urlpatterns = [path("<name>/", value)]
