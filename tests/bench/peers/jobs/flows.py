"""Prefect's job. Its own Python runs this file, which then serves the flow."""

import os
from datetime import date, timedelta

import asyncpg
from prefect import flow, task
from prefect.cache_policies import NO_CACHE


@task(cache_policy=NO_CACHE)
async def load_day(warehouse, day):
    await warehouse().execute("INSERT INTO loaded (day) VALUES ($1)", day)


@flow
async def load(days: int):
    connection = await asyncpg.connect(os.environ["WAREHOUSE_URL"])
    for n in range(days):
        # Behind a function, since Prefect searches a task's arguments for futures.
        await load_day(lambda: connection, date(2020, 1, 1) + timedelta(n))


if __name__ == "__main__":
    load.serve("bench")
