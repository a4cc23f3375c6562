from django.urls import path

from runs.api import launchers, mirrors, outside, projectfile, sources

urlpatterns = [
    path("outside-runs/", outside.Start.as_view()),
    path("outside-runs/<int:id>/heartbeat/", outside.Heartbeat.as_view()),
    path("outside-runs/<int:id>/reads/", outside.Reads.as_view()),
    path("outside-runs/<int:id>/assignments/", outside.Assignments.as_view()),
    path("outside-runs/<int:id>/finish/", outside.Finish.as_view()),
    path("projects/<str:project>/mirrors/", mirrors.Mirrors.as_view()),
    path("projects/<str:project>/mirrors/<str:name>/", mirrors.OneMirror.as_view()),
    path("projects/<str:project>/mirrors/<str:name>/sync/", mirrors.MirrorSync.as_view()),
    path("launchers/", launchers.Launchers.as_view()),
    path("contexts/<str:context>/launchers/<str:tool>/", launchers.OneLauncher.as_view()),
    path("projects/<str:project>/consumers/", launchers.Consumers.as_view()),
    path("consumers/<int:id>/", launchers.OneConsumer.as_view()),
    path("consumers/<int:id>/runnable/", launchers.Runnable.as_view()),
    path("apply/", projectfile.Apply.as_view()),
    path("project-file/schema/", projectfile.ProjectFileSchema.as_view()),
    path("projects/<str:project>/project-file/", projectfile.ProjectFile.as_view()),
    path("projects/<str:project>/sources/", sources.Sources.as_view()),
    path("projects/<str:project>/sources/<str:source>/", sources.OneSource.as_view()),
    path("projects/<str:project>/sources/<str:source>/contexts/<str:context>/", sources.OneConnection.as_view()),
    path("projects/<str:project>/sources/<str:source>/contexts/<str:context>/test/", sources.TryConnection.as_view()),
    path("projects/<str:project>/contexts/<str:context>/preview-query/", sources.TryQuery.as_view()),
]
