"""The standalone folder's program without a console."""

import sys

from main import windowed

sys.exit(windowed())
