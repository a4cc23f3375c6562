"""An Airflow secrets backend, so that `Variable.get` reads from etlvars."""

from typing import Any

from airflow.secrets import BaseSecretsBackend

from etlvars.client import Client
from etlvars.errors import ApiError


class Backend(BaseSecretsBackend):  # type: ignore[misc]
    """`backend_kwargs` are those of `Client`: project, context, and perhaps url, token and timeout."""

    def __init__(self, project: str, context: str, **options: Any) -> None:
        super().__init__()
        self._client = Client(project, context, **options)

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        try:
            return str(self._client.read(key)["value"])
        except ApiError as error:
            # Airflow then asks its other backends. A mistyped project or context must not pass for that.
            if error.code in ("no-value", "no-variable") or "/" in key:
                return None
            raise

    def get_conn_value(self, conn_id: str, team_name: str | None = None) -> None:
        return None
