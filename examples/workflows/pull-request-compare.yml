# Compares a pull request's tools and prompts with those of its base branch. It fails when they
# do worse, overall or for any one tool.
# Copy it to .github/workflows/, edit `paths` and `env`, and set the repository variable
# WHICHTOOL_SOURCE to a path or a pinned git URL of whichtool.
name: Compare tools

on:
  pull_request:
    paths: ["tool_defs/**", "suites/**", "evals/**"]

permissions:
  contents: read

concurrency:
  group: whichtool-compare-${{ github.ref }}
  cancel-in-progress: true

env:
  EVAL: evals/nightly.yaml
  WHICHTOOL_CACHE: .whichtool-cache

jobs:
  compare:
    # A fork gets no secrets. Do not move to pull_request_target to give it some: an eval file
    # can run code and name the endpoint that a key is sent to.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install whichtool
        env:
          SOURCE: ${{ vars.WHICHTOOL_SOURCE }}
        run: python -m pip install "${SOURCE:?Set the repository variable WHICHTOOL_SOURCE}"
      # Per pull request, so that a push within the hour pays only for the side that changed.
      - uses: actions/cache/restore@v4
        with:
          path: .whichtool-cache
          key: whichtool-replies-${{ github.event.number }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: whichtool-replies-${{ github.event.number }}-
      # The checkout is the pull request merged into its base. That merge's first parent differs
      # from it by this pull request alone, whatever else has landed since it was opened.
      - name: Compare
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >-
          whichtool compare "$EVAL" --before "git:HEAD^1" --after original --fail-on-harm
          --out comparison --markdown comparison.md
      - name: Keep the replies, whatever the verdict
        if: ${{ always() }}
        uses: actions/cache/save@v4
        with:
          path: .whichtool-cache
          key: whichtool-replies-${{ github.event.number }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('comparison.md') != '' }}
        run: cat comparison.md >> "$GITHUB_STEP_SUMMARY"
      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: whichtool-comparison-${{ github.run_attempt }}
          path: comparison
