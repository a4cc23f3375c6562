"""Schedules, and the process that fires them."""
