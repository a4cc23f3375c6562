import sys

from etlvars.cli import main

sys.exit(main())
