"""python -m smoothforest"""

import sys

from smoothforest.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
