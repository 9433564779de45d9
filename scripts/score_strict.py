#!/usr/bin/env python3
"""Rebuild the strict floor and the clean-run anchor rates of a wave."""

import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from sabot.scoring.script import main  # noqa: E402

sys.exit(main(__doc__, page="strict.md"))
