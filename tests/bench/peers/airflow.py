"""Airflow with 2 API workers, the local executor, a scheduler that sleeps 0.05 s, and a larger pool."""

import json
import os
import shutil

import psutil
import psycopg

from tests.bench.meters import Request, seconds
from tests.bench.peers.peer import JOBS, Peer


class Airflow(Peer):
    name = "Airflow"
    requirements = ("apache-airflow[postgres]==3.3.2",)
    requests = {
        "read": Request("GET", "/api/v2/variables/{name}"),
        "write": Request("PATCH", "/api/v2/variables/{name}", '{"key": "{name}", "value": "{value}"}'),
        "list": Request("GET", "/api/v2/variables?limit=100"),
    }
    loops = (1, 28)  # A thousand days would take minutes.

    def start(self):
        airflow, passwords = self.programs / "airflow", self.folder / "passwords.json"
        passwords.write_text(json.dumps({"admin": self.password}))
        (self.folder / "dags").mkdir()
        shutil.copy(JOBS / "dags.py", self.folder / "dags")
        settings = {
            "CORE__LOAD_EXAMPLES": "false",
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__PARALLELISM": 4,  # as many runs at once as etlvars has, where the default would idle 32 processes
            "CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": passwords,
            "CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "API__BASE_URL": self.url,
            "API_AUTH__JWT_SECRET": os.urandom(32).hex(),
            "DATABASE__SQL_ALCHEMY_CONN": self.sqlalchemy_url("psycopg2"),
            "DATABASE__SQL_ALCHEMY_POOL_SIZE": 20,
            "DATABASE__SQL_ALCHEMY_MAX_OVERFLOW": 20,
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.05,
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 3600,
            "LOGGING__LOGGING_LEVEL": "WARNING",
        }
        self.environment |= {f"AIRFLOW__{name}": str(value) for name, value in settings.items()}
        self.environment |= {"AIRFLOW_HOME": str(self.folder), "SCARF_ANALYTICS": "false"}
        self.command("db", "migrate")
        server = [airflow, "api-server", "--host", "127.0.0.1", "--port", str(self.port), "--workers", "2"]
        self.spawn("server", server, self._sign_in)
        self.scheduler = self.spawn("scheduler", [airflow, "scheduler", "--skip-serve-logs"])
        self.spawn("processor", [airflow, "dag-processor"], lambda: self.ask("/api/v2/dags/slow"))

    def _sign_in(self):
        token = self.ask("/auth/token", "POST", {"username": "admin", "password": self.password})
        self.authorization = f"Bearer {token['access_token']}" if token else ""
        return token

    def seed(self):
        """The quicker of its command and its bulk route."""
        entities = [{"key": key, "value": value} for key, value in json.loads(self.file.read_text()).items()]
        bulk = {"actions": [{"action": "create", "entities": entities}]}
        times = []
        for way in (
            lambda: self.ask("/api/v2/variables", "PATCH", bulk),
            lambda: self.command("variables", "import", self.file),
        ):
            with psycopg.connect(self.database, autocommit=True) as database:
                database.execute("TRUNCATE variable")
                times.append(seconds(way))
                assert database.execute("SELECT count(*) FROM variable").fetchone() == (self.variables,)
                database.execute("ANALYZE")
        return min(times)

    def over_http(self, row, duration):
        """Without the scheduler, whose short sleep costs a fifth of a core and helps only runs."""
        scheduler = psutil.Process(self.scheduler.process.pid)
        scheduler.suspend()
        try:
            return super().over_http(row, duration)
        finally:
            scheduler.resume()

    def get(self):
        return self.command("variables", "get", "v00001")

    def trigger(self, days, dag=None):
        runs, id = f"/api/v2/dags/{dag or f'days_{days}'}/dagRuns", os.urandom(8).hex()
        assert self.ask(runs, "POST", {"logical_date": None, "dag_run_id": id})
        return f"{runs}/{id}"

    def outcome(self, run):
        return {"success": True, "failed": False}.get(run["state"])

    def start_slow_loop(self):
        self.trigger(28, "slow")

    def kill(self):
        """The scheduler and its executor, which are then started again at once."""
        self.kill_tree(self.scheduler)
        self.scheduler.start()
