from django.urls import path

from etlvars_site.pages import signin

urlpatterns = [
    path("sign-in/", signin.SignIn.as_view(), name="sign-in"),
    path("sign-out/", signin.SignOut.as_view(), name="sign-out"),
    path("password/", signin.Password.as_view(), name="password"),
]
