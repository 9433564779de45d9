#!/usr/bin/env python3
"""Rebuild the intervals, jackknife ranges and sign tests of a wave."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from sabot.scoring.script import main  # noqa: E402

sys.exit(main(__doc__, page="uncertainty.md"))
