"""Prefect with 2 API workers, Redis, its services apart, and a runner that polls every second."""

import base64

import psycopg

from etlvars.servers.programs import redis_program
from tests.bench.meters import Request
from tests.bench.peers.peer import JOBS, Peer
from tests.harness.homes import free_port

DEPLOYMENT = "/api/deployments/name/load/bench"
SEED = """
    INSERT INTO variable (name, value, tags)
    SELECT key, value, '[]' FROM jsonb_each(%s::jsonb)
"""


class Prefect(Peer):
    name = "Prefect"
    # Its Redis package imports orjson without declaring it. Uvicorn is quicker with the last two.
    requirements = ("prefect==3.10.0", "prefect-redis", "orjson", "uvloop", "httptools")
    requests = {
        "read": Request("GET", "/api/variables/name/{name}"),
        "write": Request("PATCH", "/api/variables/name/{name}", '{"value": "{value}"}'),
        "list": Request("POST", "/api/variables/filter", '{"limit": 100}'),
    }

    def start(self):
        redis, login, prefect = free_port(), f"admin:{self.password}", self.programs / "prefect"
        self.authorization = f"Basic {base64.b64encode(login.encode()).decode()}"
        settings = {
            "HOME": self.folder,
            "API_URL": f"{self.url}/api",
            "API_AUTH_STRING": login,
            "SERVER_API_AUTH_STRING": login,
            "SERVER_DATABASE_CONNECTION_URL": self.sqlalchemy_url("asyncpg"),
            "SERVER_DATABASE_MIGRATE_ON_START": "false",
            # With its default of 5, it would open and close a connection for many of the requests.
            "SERVER_DATABASE_SQLALCHEMY_POOL_SIZE": 20,
            "SERVER_REGISTER_BLOCKS_ON_START": "false",  # Two workers collide in doing that.
            "SERVER_ANALYTICS_ENABLED": "false",
            "CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "SERVER_UI_ENABLED": "false",
            "MESSAGING_BROKER": "prefect_redis.messaging",
            "MESSAGING_CACHE": "prefect_redis.messaging",
            "SERVER_EVENTS_CAUSAL_ORDERING": "prefect_redis.ordering",
            "SERVER_CONCURRENCY_LEASE_STORAGE": "prefect_redis.lease_storage",
            "REDIS_MESSAGING_HOST": "127.0.0.1",
            "REDIS_MESSAGING_PORT": redis,
            "SERVER_DOCKET_URL": f"redis://127.0.0.1:{redis}/1",
            "RUNNER_POLL_FREQUENCY": 1,
            "LOGGING_LEVEL": "WARNING",
        }
        self.environment |= {f"PREFECT_{name}": str(value) for name, value in settings.items()}
        options = ["--bind", "127.0.0.1", "--port", str(redis), "--save", "", "--dir", self.folder]
        self.spawn("redis", [redis_program(), *options])
        self.command("server", "database", "upgrade", "--yes")
        server = [prefect, "server", "start", "--host", "127.0.0.1", "--port", str(self.port), "--workers", "2"]
        self.spawn("server", [*server, "--no-services"], lambda: self.ask("/api/health"))
        self.spawn("services", [prefect, "server", "services", "start"])
        self.spawn("runner", [self.programs / "python", JOBS / "flows.py"], self._is_served)
        self.deployment = self.ask(DEPLOYMENT)["id"]

    def _is_served(self):
        return (self.ask(DEPLOYMENT) or {}).get("status") == "READY"

    def seed(self):
        """Prefect has no import, so this measures nothing."""
        with psycopg.connect(self.database) as database:
            database.execute(SEED, [self.file.read_text()])
            database.execute("ANALYZE")

    def get(self):
        return self.command("variable", "get", "v00001")

    def trigger(self, days):
        run = self.ask(f"/api/deployments/{self.deployment}/create_flow_run", "POST", {"parameters": {"days": days}})
        return f"/api/flow_runs/{run['id']}"

    def outcome(self, run):
        return {"COMPLETED": True, "FAILED": False, "CRASHED": False}.get(run["state_type"])
