"""``python -m anneal``."""

import sys

from anneal.command import main

if __name__ == "__main__":
    sys.exit(main())
