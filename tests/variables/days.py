from datetime import UTC, datetime


def day(number, hour=0):
    return datetime(2023, 1, number, hour, tzinfo=UTC)
