"""Settings. Everything that differs between installations comes from the environment."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url

from etlvars_site import logs

BASE_DIR = Path(__file__).resolve().parent.parent


def _listed(name: str, default: str = "") -> tuple[str, ...]:
    return tuple(item.strip() for item in os.environ.get(name, default).split(",") if item.strip())


DEBUG = False
# Django refuses to use an empty key, so there is no default to leak.
SECRET_KEY = os.environ.get("ETLVARS_SECRET_KEY", "")
ETLVARS_KEYS = _listed("ETLVARS_KEYS")
ETLVARS_COMMANDS = _listed("ETLVARS_COMMANDS")
ETLVARS_HOME = os.environ.get("ETLVARS_HOME", "")
PUBLIC_URL = os.environ.get("ETLVARS_PUBLIC_URL", "").rstrip("/")
REDIS_URL = os.environ.get("REDIS_URL", "")

_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = [*_listed("ETLVARS_ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]")]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
# Without a public address there is no proxy, and anyone could name any address.
PROXIES = _listed("ETLVARS_PROXIES", "127.0.0.1,::1" if PUBLIC_URL else "")
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # The browsers' preload list is hard to leave, so joining it is for the domain's owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

DATABASES = {"default": dj_database_url.config(default="postgresql:///etlvars", conn_max_age=None)}
# Django's own queries are never prepared. This lets `variables.sql` prepare the few hot ones.
DATABASES["default"]["OPTIONS"] = {
    "prepare_threshold": 5,
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "tcp_user_timeout": 60_000,  # ms. Or a scheduler waits a quarter of an hour for a server that has vanished.
    **DATABASES["default"].get("OPTIONS", {}),
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "rest_framework",
    "drf_spectacular",
    "etlvars_site",
    "variables",
    "runs",
]
MIDDLEWARE = [
    "etlvars_site.health.middleware",
    "django.middleware.security.SecurityMiddleware",
    "variables.api.dispatch.straight_to_api",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "etlvars_site.form_limits.bounded_forms",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "etlvars_site.policy.content_security_policy",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "etlvars_site.urls"
WSGI_APPLICATION = "etlvars_site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "variables.pages.navigation.navigation",
            ],
            "builtins": [
                f"variables.templatetags.{name}" for name in ("badges", "components", "drawings", "times", "values")
            ],
        },
    }
]
STATIC_URL = "/static/"
# Served from where they are installed, so no deployment needs a collecting step.
WHITENOISE_USE_FINDERS = True

DEMO = os.environ.get("ETLVARS_DEMO") == "1"
CSRF_FAILURE_VIEW = "etlvars_site.pages.errors.stale_form"

SESSION_ENGINE = "etlvars_site.sessions"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesBackend", "django.contrib.auth.backends.ModelBackend"]
# Both together, so that nobody can lock out a user elsewhere, or everyone who shares an address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "etlvars_site.pages.signin.client_address"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False
AXES_LOCKOUT_CALLABLE = "etlvars_site.pages.signin.locked_out"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

OIDC_ISSUER = os.environ.get("ETLVARS_OIDC_ISSUER", "")
OIDC_RP_CLIENT_ID = os.environ.get("ETLVARS_OIDC_CLIENT_ID", "")
OIDC_RP_CLIENT_SECRET = os.environ.get("ETLVARS_OIDC_CLIENT_SECRET", "")
OIDC_RP_SIGN_ALGO = os.environ.get("ETLVARS_OIDC_ALGORITHM", "RS256")
OIDC_USERNAME_CLAIM = os.environ.get("ETLVARS_OIDC_USERNAME_CLAIM", "email")
OIDC_CREATE_USER = os.environ.get("ETLVARS_OIDC_CREATE_USERS") == "1"
OIDC_RP_SCOPES = "openid email profile"
OIDC_USE_PKCE = OIDC_TOKEN_USE_BASIC_AUTH = True
OIDC_TIMEOUT = 10
if OIDC_ISSUER:
    AUTHENTICATION_BACKENDS.append("etlvars_site.oidc.Backend")

LOGGING = logs.configuration(os.environ.get("ETLVARS_LOG_FORMAT", "json"), os.environ.get("ETLVARS_LOG_LEVEL", "INFO"))

TIME_ZONE = "UTC"
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "variables.importing.receiving.EncryptingHandler",
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["variables.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["variables.api.authentication.HasToken"],
    "DEFAULT_RENDERER_CLASSES": ["variables.api.json.Renderer"],
    "DEFAULT_PARSER_CLASSES": ["variables.api.json.Parser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "variables.api.json.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "variables.api.errors.reply_to",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "etlvars",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["etlvars_site.openapi.add_errors"],
}

# How long a silent worker keeps its run, and how many attempts in a row may die without finishing a step.
LEASE_SECONDS = float(os.environ.get("ETLVARS_LEASE_SECONDS", 8))
MAX_STALLS = int(os.environ.get("ETLVARS_MAX_STALLS", 5))
# The time limit of a refresh that has none of its own, and the first pause before a step's retry.
REFRESH_SECONDS = float(os.environ.get("ETLVARS_REFRESH_SECONDS", 600))
RETRY_SECONDS = float(os.environ.get("ETLVARS_RETRY_SECONDS", 1))
# How many threads of one web process may be waiting for runs to end.
RUN_WAITERS = int(os.environ.get("ETLVARS_RUN_WAITERS", 1))
# And how many may be sending a large export. Waiting gives way to that, so the same share serves for both.
LARGE_DOWNLOADS = max(RUN_WAITERS, 1)

# What the scheduler calls, and every how many seconds.
PERIODIC: dict[str, float] = {
    "runs.mirrors.passes.send_due": 2,
    "runs.outside.mark_silent": 10,
    "variables.findings.evaluation.evaluate": 2,
    "variables.importing.work.tend": 10,
    "variables.thinning.summarise_long_histories": 60,
    "etlvars_site.tasks.raise_alerts": 5,
}

# What `variables` needs from `runs`, which it cannot import.
PROJECT_FILE_WRITER = "runs.projectfile.exporting.project_yaml"
ALTERED_QUERIES = "runs.query_releases.altered_queries"
QUERY_CHECK = "runs.query_checks.check_written"
MIRRORED_CONSUMERS = "runs.inventory.mirrored_consumers"
ALTERED_ENVIRONMENTS = "runs.outside_uses.altered_environments"
USED_ELSEWHERE = "runs.outside_uses.used_elsewhere"

# The function that carries out each kind of approved request.
APPROVALS = {
    "release": "runs.releases.release_approved",
    "query": "runs.query_releases.query_approved",
    "definition": "variables.definitions.change_approved",
    "write": "variables.values.write_approved",
    "rewind": "variables.values.write_approved",
    "archive": "variables.archives.archive_approved",
    "promotion": "variables.comparing.promotion.carry_out",
}

# Functions that seal again, with the newest key, what lies outside `variables.keys`. Each returns a count.
RESEALERS: list[str] = [
    "runs.sealing.reseal",
    "runs.sources.reseal",
    "etlvars_site.alerts.channels.reseal",
]
