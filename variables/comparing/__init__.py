"""Comparing two contexts, each at an instant, and accepting or promoting what differs."""
