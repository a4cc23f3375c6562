from variables.models.acceptances import Acceptance
from variables.models.access import Membership, Role, Token
from variables.models.approvals import Approval
from variables.models.audit import Event, Route
from variables.models.charts import Stretch
from variables.models.consumers import Consumer, Use
from variables.models.definitions import Revision, Variable
from variables.models.entries import Act, Archive, Entry, Head
from variables.models.findings import Evaluation, Finding, Severity, Spell
from variables.models.holdings import Holding
from variables.models.imports import Import, UploadPart
from variables.models.keys import KeyCheck
from variables.models.projects import GLOBAL_ID, Context, Project
from variables.models.submissions import Submission

__all__ = [
    "GLOBAL_ID",
    "Acceptance",
    "Act",
    "Approval",
    "Archive",
    "Consumer",
    "Context",
    "Entry",
    "Evaluation",
    "Event",
    "Finding",
    "Head",
    "Holding",
    "Import",
    "KeyCheck",
    "Membership",
    "Project",
    "Revision",
    "Role",
    "Route",
    "Severity",
    "Spell",
    "Stretch",
    "Submission",
    "Token",
    "UploadPart",
    "Use",
    "Variable",
]
