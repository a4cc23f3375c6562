from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("variables.api.urls")),
    path("", include("etlvars_site.pages.urls")),
    path("", include("variables.pages.urls")),
]

handler400 = "etlvars_site.pages.errors.bad_request"
handler404 = "etlvars_site.pages.errors.not_found"
handler500 = "etlvars_site.pages.errors.server_error"
