from django.urls import path

from runs.pages import applying, control, editor, job, jobs, launching, run, runs, scenarios, schedules, sources

_JOB = "jobs/<project>/<name>/"
_RUN = "runs/<int:id>/"
_SOURCE = "settings/sources/<project>/<name>/"

urlpatterns = [
    path("jobs/", jobs.Jobs.as_view(), name="jobs"),
    path("jobs/new/", editor.NewJob.as_view(), name="job-new"),
    path("jobs/apply/", applying.Apply.as_view(), name="apply"),
    path(_JOB, job.JobPage.as_view(), name="job"),
    path(f"{_JOB}yaml/", job.JobText.as_view(), name="job-yaml"),
    path(f"{_JOB}edit/", editor.EditJob.as_view(), name="job-edit"),
    path(f"{_JOB}delete/", editor.DeleteJob.as_view(), name="job-delete"),
    path(f"{_JOB}scenarios/", scenarios.Scenarios.as_view(), name="job-scenarios"),
    path(f"{_JOB}release/", scenarios.ReleaseJob.as_view(), name="job-release"),
    path(f"{_JOB}regenerate/", scenarios.RegenerateJob.as_view(), name="job-regenerate"),
    path(f"{_JOB}launch/", launching.Launch.as_view(), name="job-launch"),
    path(f"{_JOB}backfill/", launching.Backfill.as_view(), name="job-backfill"),
    path(f"{_JOB}schedule/", schedules.ScheduleJob.as_view(), name="job-schedule"),
    path("schedules/", schedules.Schedules.as_view(), name="schedules"),
    path("schedules/new/", schedules.ScheduleRefresh.as_view(), name="schedule-refresh"),
    path("schedules/<int:id>/pause/", schedules.Pause.as_view(), name="schedule-pause"),
    path("schedules/<int:id>/continue/", schedules.Continue.as_view(), name="schedule-continue"),
    path("schedules/<int:id>/remove/", schedules.Remove.as_view(), name="schedule-remove"),
    path("runs/", runs.Runs.as_view(), name="runs"),
    path(_RUN, run.RunPage.as_view(), name="run"),
    path(f"{_RUN}cancel/", control.Cancel.as_view(), name="run-cancel"),
    path(f"{_RUN}resume/", control.Resume.as_view(), name="run-resume"),
    path(f"{_RUN}decide/", control.Decide.as_view(), name="run-decide"),
    path(f"{_RUN}rerun/", control.Rerun.as_view(), name="run-rerun"),
    path("settings/sources/", sources.Sources.as_view(), name="sources"),
    path("settings/sources/new/", sources.NewSource.as_view(), name="source-new"),
    path(f"{_SOURCE}remove/", sources.RemoveSource.as_view(), name="source-remove"),
    path(f"{_SOURCE}<context>/connect/", sources.Connect.as_view(), name="source-connect"),
    path(f"{_SOURCE}<context>/disconnect/", sources.Disconnect.as_view(), name="source-disconnect"),
    path(f"{_SOURCE}<context>/test/", sources.TryConnection.as_view(), name="source-test"),
]
