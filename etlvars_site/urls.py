from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("variables.api.urls")),
    path("", include("variables.pages.urls")),
]
