"""Prefect and Airflow, measured beside etlvars."""
