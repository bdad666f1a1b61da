# Splits a large eval over a matrix of jobs, merges the parts, and gates the whole.
# Copy it to .github/workflows/, edit `env`, and set the repository variable WHICHTOOL_SOURCE
# to a path or a pinned git URL of whichtool.
name: Sharded gate

on:
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  EVAL: evals/nightly.yaml
  BASELINE: evals/nightly.baseline.json

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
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
      - name: Run one part
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        # Only exit 2 stops here. The gate asks unanswered trials again, and judges the floors.
        run: |
          whichtool run "$EVAL" --repeats 1 --no-cache --shard "$SHARD" --out part ||
            { [ $? -ne 2 ] && [ -f part/run.json ]; }
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.shard }}
          path: part
          overwrite: true

  gate:
    needs: shard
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
      - uses: actions/download-artifact@v5
        with:
          pattern: part-*
          path: parts
      - name: Merge
        run: whichtool merge parts/part-* --out merged || { [ $? -ne 2 ] && [ -f merged/run.json ]; }
      - name: Gate
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >-
          whichtool gate "$EVAL" --baseline "$BASELINE" --resume merged
          --junit gate.xml --markdown gate.md
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: whichtool-${{ github.run_attempt }}
          path: |
            gate.xml
            merged
