# Copy this to .github/workflows/sabot.yml, beside a committed sabot.toml and sabot-escapes.txt.
name: Crash tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  sabot:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt # It must name Sabot too.

      # .sabot/ holds the recorded model calls and the record of writes. Without it, the calls are
      # paid for again, and each write tool runs once for each case. GitHub drops a cache that goes
      # unused, so give this job test accounts and never production's.
      - uses: actions/cache/restore@v5
        with:
          path: .sabot
          key: sabot-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sabot-

      - run: sabot test --known-escapes sabot-escapes.txt --markdown sabot.md
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      # A job that fails its gate has made calls and writes too, so it also saves them.
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: .sabot
          key: sabot-${{ github.run_id }}-${{ github.run_attempt }}

      - run: cat sabot.md >> "$GITHUB_STEP_SUMMARY"
        if: always() && hashFiles('sabot.md') != ''
