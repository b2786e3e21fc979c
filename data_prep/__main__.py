"""`python -m data_prep SOURCE_KIND [SOURCE] --out DATASET`."""

import sys

from data_prep.command import main

sys.exit(main())
