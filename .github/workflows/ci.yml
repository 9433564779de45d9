name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: astral-sh/setup-uv@v7
      - name: Get Python 3.9 for offline scoring, since the runner has none
        run: |
          uv python install 3.9
          echo "SABOT_PYTHON39=$(uv python find --no-project 3.9)" >> "$GITHUB_ENV"
      - run: bash .ci/run

  # CrewAI does not install on 3.14, so neither does the development environment.
  newest-python:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.14
            3.13
      - run: make setup
      - run: .venv/bin/pytest -q tests/acceptance/test_install.py -k "alone and not crewai"
        env:
          SABOT_INSTALL_PYTHON: "3.14"
