"""An Airflow secrets backend, so that `Variable.get` reads from etlvars."""

from typing import Any

from airflow.sdk.exceptions import AirflowSecretsBackendAccessDenied
from airflow.secrets import BaseSecretsBackend

from etlvars.client import Client
from etlvars.errors import ApiError


class Backend(BaseSecretsBackend):  # type: ignore[misc]
    """`backend_kwargs` are those of `Client`: project, context, and perhaps url, token and timeout."""

    def __init__(self, project: str, context: str, **options: Any) -> None:
        super().__init__()
        self._client = Client(project, context, **options)

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        if not key or "/" in key:  # no variable has such a name, and no route takes it
            return None
        try:
            return str(self._client.read(key)["value"])
        except Exception as error:
            if isinstance(error, ApiError) and error.code in ("no-value", "no-variable"):
                return None
            # After any other exception, Airflow would go on to its own variables and then to the default.
            raise AirflowSecretsBackendAccessDenied(f"{key} could not be read from etlvars: {error}") from error

    def get_conn_value(self, conn_id: str, team_name: str | None = None) -> None:
        return None
