from runs.models.jobs import Job, QueryRelease, Release, Scenario
from runs.models.journal import Batch, DayOutcome, Iteration, Step
from runs.models.launchers import Launcher
from runs.models.mirrors import Mirror
from runs.models.pulses import Pulse
from runs.models.runs import ACTIVE, RESUMABLE, UNFINISHED, Kind, Run, RunValue, State
from runs.models.schedules import Schedule
from runs.models.sources import Source, SourceConnection

__all__ = [
    "ACTIVE",
    "RESUMABLE",
    "UNFINISHED",
    "Batch",
    "DayOutcome",
    "Iteration",
    "Job",
    "Kind",
    "Launcher",
    "Mirror",
    "Pulse",
    "QueryRelease",
    "Release",
    "Run",
    "RunValue",
    "Scenario",
    "Schedule",
    "Source",
    "SourceConnection",
    "State",
    "Step",
]
