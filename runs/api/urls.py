from django.urls import path

from runs.api import outside

urlpatterns = [
    path("outside-runs/", outside.Start.as_view()),
    path("outside-runs/<int:id>/heartbeat/", outside.Heartbeat.as_view()),
    path("outside-runs/<int:id>/reads/", outside.Reads.as_view()),
    path("outside-runs/<int:id>/assignments/", outside.Assignments.as_view()),
    path("outside-runs/<int:id>/finish/", outside.Finish.as_view()),
]
