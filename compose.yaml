# docs/deployment.md says how to fill in .env.
x-etlvars: &etlvars
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgresql://etlvars:${POSTGRES_PASSWORD:?}@postgres/etlvars
    REDIS_URL: redis://redis:6379/0
    # A proxy on the host arrives from the gateway of the containers' network.
    ETLVARS_PROXIES: ${ETLVARS_PROXIES:-172.16.0.0/12,192.168.0.0/16}
    ETLVARS_KEYS: ${ETLVARS_KEYS:?}
    ETLVARS_SECRET_KEY: ${ETLVARS_SECRET_KEY:?}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: etlvars
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, etlvars]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

  migrate:
    <<: *etlvars
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *etlvars
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *etlvars
    command: [worker]
    stop_grace_period: 1m

  scheduler:
    <<: *etlvars
    command: [scheduler]

volumes:
  database:
