# Gates the quickstart on the local model, which needs no key.
on: {schedule: [{cron: "17 3 * * *"}], workflow_dispatch: {}}
permissions: {contents: read}
concurrency: nightly
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./
        with: {eval: evals/quickstart.yaml, baseline: evals/quickstart.baseline.json}
