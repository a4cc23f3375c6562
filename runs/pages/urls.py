from django.urls import include, path

from runs.pages import consumers, launchers, mirrors, variables

_VARIABLE = "variables/<project>/<name>/"

urlpatterns = [
    path("", include("runs.pages.job_urls")),
    path(f"{_VARIABLE}refresh/", variables.Refresh.as_view(), name="variable-refresh"),
    path(f"{_VARIABLE}refreshing/", variables.Refreshing.as_view(), name="variable-refreshing"),
    path(f"{_VARIABLE}regenerate/", variables.Regenerate.as_view(), name="variable-regenerate"),
    path(f"{_VARIABLE}release/", variables.ReleaseQuery.as_view(), name="variable-release"),
    path(f"{_VARIABLE}runs/", variables.RunsThatRead.as_view(), name="variable-runs"),
    path("queries/<project>/try/", variables.TryQuery.as_view(), name="query-try"),
    path("consumers/", consumers.Consumers.as_view(), name="consumers"),
    path("consumers/<int:id>/", consumers.OneConsumer.as_view(), name="consumer"),
    path("consumers/<int:id>/runnable/", consumers.MakeRunnable.as_view(), name="make-runnable"),
    path("settings/mirrors/", mirrors.Mirrors.as_view(), name="mirrors"),
    path("settings/mirrors/new/", mirrors.NewMirror.as_view(), name="mirror-new"),
    path("settings/mirrors/<project>/<name>/edit/", mirrors.EditMirror.as_view(), name="mirror-edit"),
    path("settings/mirrors/<project>/<name>/remove/", mirrors.RemoveMirror.as_view(), name="mirror-remove"),
    path("settings/mirrors/<project>/<name>/sync/", mirrors.SyncMirror.as_view(), name="mirror-sync"),
    path("settings/launchers/", launchers.Launchers.as_view(), name="launchers"),
    path("settings/launchers/new/", launchers.NewLauncher.as_view(), name="launcher-new"),
    path("settings/launchers/<context>/<tool>/edit/", launchers.EditLauncher.as_view(), name="launcher-edit"),
    path("settings/launchers/<context>/<tool>/remove/", launchers.RemoveLauncher.as_view(), name="launcher-remove"),
]
