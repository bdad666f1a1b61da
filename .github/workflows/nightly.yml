# Gates the quickstart on the local model, which needs no key.
name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

env:
  WHICHTOOL_CACHE: .whichtool-cache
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
        run: python -m pip install -c constraints.txt ".[local]"
      - name: Keep the converted model
        uses: actions/cache@v4
        with:
          path: .whichtool-cache/models
          key: model-${{ hashFiles('harness/whichtool/backends/local/models.py') }}
      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: history
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - name: Gate
        run: >-
          whichtool gate evals/quickstart.yaml --baseline evals/quickstart.baseline.json
          --out "$RUN" --junit gate.xml --markdown gate.md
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
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Upload the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly-${{ github.run_attempt }}
          path: |
            gate.xml
            history/history.html
            history/*/report.html
            ${{ env.RUN }}
