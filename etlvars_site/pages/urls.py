from django.urls import path

from etlvars_site.pages import overview, reference, search, signin

urlpatterns = [
    path("", overview.Overview.as_view(), name="overview"),
    path("overview/drift/", overview.Drift.as_view(), name="overview-drift"),
    path("search/", search.Search.as_view(), name="search"),
    path("api/docs/", reference.Reference.as_view(), name="api-docs"),
    path("sign-in/", signin.SignIn.as_view(), name="sign-in"),
    path("sign-out/", signin.SignOut.as_view(), name="sign-out"),
    path("password/", signin.Password.as_view(), name="password"),
]
