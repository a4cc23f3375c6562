"""Telling people, through Apprise, of failed and in-doubt runs and of new high findings."""
