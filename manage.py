#!/usr/bin/env python
"""Django's command line. It works on the running home, unless the environment names other servers."""

import sys

from django.core.management import execute_from_command_line

from etlvars.servers.environment import complete_environment

if __name__ == "__main__":
    complete_environment()
    execute_from_command_line(sys.argv)
