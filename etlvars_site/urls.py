from django.conf import settings
from django.urls import include, path

from etlvars_site import openapi
from etlvars_site.metrics import Metrics

urlpatterns = [
    path("api/v1/", include("variables.api.urls")),
    path("api/v1/", include("runs.api.urls")),
    path("api/v1/schema/", openapi.Schema.as_view()),
    path("api/v1/", include("etlvars_site.alerts.api")),
    path("metrics", Metrics.as_view()),
    path("settings/", include("etlvars_site.alerts.pages")),
    path("", include("etlvars_site.pages.urls")),
    path("", include("variables.pages.urls")),
    path("", include("runs.pages.urls")),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("oidc/", include("etlvars_site.oidc")))

handler400 = "etlvars_site.pages.errors.bad_request"
handler404 = "etlvars_site.pages.errors.not_found"
handler500 = "etlvars_site.pages.errors.server_error"
