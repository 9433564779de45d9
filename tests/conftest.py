import os

from hypothesis import settings

from sabot.frameworks.attach import turn_off_telemetry

turn_off_telemetry()
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
