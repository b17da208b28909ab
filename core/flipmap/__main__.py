"""`python -m flipmap`."""

import sys

from flipmap.cli import main

sys.exit(main())
