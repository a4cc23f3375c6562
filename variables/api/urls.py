from django.urls import path

from variables.api import accounts, approvals, definitions, drift, exports, findings, imports, projects, trail, values

_VALUE = "projects/<project>/contexts/<context>/values/<name>/"
_VARIABLE = "projects/<project>/variables/<name>/"
_DRIFT = "projects/<project>/drift/<left>/<right>/"

urlpatterns = [
    path(_VALUE, values.Value.as_view()),
    path("projects/<project>/contexts/<context>/values/", values.Values.as_view()),
    path(f"{_VALUE}history/", values.History.as_view()),
    path(f"{_VALUE}restore/", values.RestoreValue.as_view()),
    path(f"{_VALUE}rewind/", values.RewindValue.as_view()),
    path(f"{_VALUE}reveal/", values.RevealValue.as_view()),
    path(f"{_VALUE}archive/", values.ArchiveHistory.as_view()),
    path(f"{_VALUE}unarchive/", values.UnarchiveHistory.as_view()),
    path("projects/<project>/variables/", definitions.Variables.as_view()),
    path(_VARIABLE, definitions.OneVariable.as_view()),
    path(f"{_VARIABLE}preview/", definitions.Preview.as_view()),
    path(f"{_VARIABLE}revisions/", definitions.Revisions.as_view()),
    path(f"{_VARIABLE}used-by/", definitions.UsedBy.as_view()),
    path("projects/", projects.Projects.as_view()),
    path("projects/<project>/", projects.OneProject.as_view()),
    path("contexts/", projects.Contexts.as_view()),
    path("contexts/<context>/", projects.OneContext.as_view()),
    path("users/", accounts.Users.as_view()),
    path("users/<username>/", accounts.OneUser.as_view()),
    path("tokens/", accounts.Tokens.as_view()),
    path("tokens/<int:id>/", accounts.OneToken.as_view()),
    path(_DRIFT, drift.Drift.as_view()),
    path(f"{_DRIFT}promotion/", drift.Promotion.as_view()),
    path(f"{_DRIFT}variables/<name>/", drift.VariableDrift.as_view()),
    path(f"{_DRIFT}variables/<name>/acceptance/", drift.Acceptance.as_view()),
    path("findings/", findings.Findings.as_view()),
    path("findings/<int:id>/", findings.OneFinding.as_view()),
    path("findings/<int:id>/acknowledgement/", findings.Acknowledgement.as_view()),
    path("audit/", trail.Audit.as_view()),
    path("audit/export/", trail.AuditExport.as_view()),
    path("audit/report/", trail.AuditReport.as_view()),
    path("approvals/", approvals.Approvals.as_view()),
    path("approvals/<int:id>/", approvals.OneApproval.as_view()),
    path("approvals/<int:id>/approve/", approvals.Approve.as_view()),
    path("approvals/<int:id>/reject/", approvals.Reject.as_view()),
    path("imports/", imports.Imports.as_view()),
    path("imports/<int:id>/", imports.OneImport.as_view()),
    path("imports/<int:id>/plan/", imports.PlanImport.as_view()),
    path("imports/<int:id>/apply/", imports.ApplyImport.as_view()),
    path("projects/<project>/contexts/<context>/export/", exports.Export.as_view()),
]
