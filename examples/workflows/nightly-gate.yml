# Gates an eval every night, keeps the last 90 runs as history, and uploads the reports.
# Copy it to .github/workflows/, edit `env`, and set the repository variable WHICHTOOL_SOURCE
# to a path or a pinned git URL of whichtool (git+https://HOST/OWNER/whichtool@COMMIT).
name: Nightly gate

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once would each save a history without the other's run.
concurrency: whichtool-nightly

env:
  EVAL: evals/nightly.yaml
  BASELINE: evals/nightly.baseline.json
  RUN: history/${{ github.run_id }}-${{ github.run_attempt }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install whichtool
        env:
          SOURCE: ${{ vars.WHICHTOOL_SOURCE }}
        run: python -m pip install "${SOURCE:?Set the repository variable WHICHTOOL_SOURCE}"
      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: history
          key: whichtool-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: whichtool-history-
      - name: Gate
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >-
          whichtool gate "$EVAL" --baseline "$BASELINE" --out "$RUN"
          --junit gate.xml --markdown gate.md
      - name: Summarise
        id: summary
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: |
          cat gate.md >> "$GITHUB_STEP_SUMMARY"
          find history -mindepth 1 -maxdepth 1 -type d | sort -V | head -n -90 | xargs -r rm -r
          whichtool history history
      - name: Save the history
        if: ${{ !cancelled() && steps.summary.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: history
          key: whichtool-history-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Upload the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: whichtool-${{ github.run_attempt }}
          path: |
            gate.xml
            history/history.html
            history/*/report.html
            ${{ env.RUN }}
