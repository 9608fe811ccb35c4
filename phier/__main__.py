"""`python -m phier`, for an installation by colcon, which does not make the `phier` command."""

import sys

from phier.cli import main

if __name__ == "__main__":
    sys.exit(main())
