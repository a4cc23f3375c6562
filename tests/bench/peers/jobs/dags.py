"""Airflow's jobs: a task for each day, one after the other."""

import os
from datetime import date, timedelta

import psycopg
from airflow.sdk import DAG, chain, task


@task(retries=1, retry_delay=timedelta(0))
def load_day(day, pause):
    with psycopg.connect(os.environ["WAREHOUSE_URL"]) as warehouse:
        warehouse.execute("INSERT INTO loaded (day) SELECT %s::date FROM pg_sleep(%s)", [day, pause])


for name, days, pause in (("days_1", 1, 0), ("days_28", 28, 0), ("slow", 28, 0.2)):
    with DAG(name, schedule=None, is_paused_upon_creation=False):
        chain(*(load_day(str(date(2020, 1, 1) + timedelta(n)), pause) for n in range(days)))
