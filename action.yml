name: whichtool
description: Fail when a model has got worse at calling your tools. See docs/pull-requests.md.

inputs:
  eval:
    description: The eval file or suite, from the top of the repository.
    required: true
  baseline:
    description: A file that `whichtool baseline` saved. With it, the Action is the nightly gate.
  before:
    description: The commit to compare with, as git:REF. By default, the pull request's base.
  args:
    description: More flags for `whichtool gate`, split at whitespace, such as `--max-cost 2`.
  pass-without-key:
    description: Whether a pull request that GitHub gives no secrets passes without being checked.
    default: "false"

# Inputs reach a script only through `env`, so that they are never read as shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false # The project keeps its own Python.

    - name: Install whichtool
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_EVAL: ${{ inputs.eval }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        venv=$RUNNER_TEMP/whichtool/venv
        id=$(printf '%s\n' "$GITHUB_JOB" "$INPUT_EVAL" "$INPUT_BASELINE" "$INPUT_ARGS" | sha256sum)
        echo "id=${id:0:12}" >>"$GITHUB_OUTPUT"
        local_models=$({ cat -- "$INPUT_EVAL"; echo " $INPUT_ARGS"; } |
          grep -oE '(^|[^[:alnum:]/._-])local/[[:alnum:]._-]+' || true)

        source=$(cd "$GITHUB_ACTION_PATH" && pwd)
        pins=$source/constraints.txt
        if [[ -f $source/whichtool.tar.gz ]]; then source+=/whichtool.tar.gz; fi # from `init --ci`
        "$PYTHON" -m venv "$venv"
        cd "$venv" # Away from the project, whose uv settings are not meant for whichtool.
        cp "$pins" .
        bin/pip install --quiet --disable-pip-version-check -c constraints.txt uv
        bin/uv pip install --quiet --python "$venv" -c constraints.txt \
          "whichtool${local_models:+[local]} @ $source"

        if [[ $local_models ]]; then
          model=$({ echo "$local_models"
            cat "$venv"/lib/*/site-packages/whichtool/backends/local/models.py; } | sha256sum)
          echo "model=${model:0:12}" >>"$GITHUB_OUTPUT"
        fi

    - name: Restore the local model
      id: model
      if: steps.install.outputs.model
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/whichtool/cache/models
        key: whichtool-model-${{ steps.install.outputs.model }}

    - name: Restore the history
      if: inputs.baseline
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/whichtool/${{ steps.install.outputs.id }}/runs
        key: whichtool-history-${{ steps.install.outputs.id }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: whichtool-history-${{ steps.install.outputs.id }}-

    - name: Gate
      id: gate
      shell: bash
      env:
        WHICHTOOL_CACHE: ${{ runner.temp }}/whichtool/cache
        RESULTS: ${{ runner.temp }}/whichtool/${{ steps.install.outputs.id }}
        INPUT_EVAL: ${{ inputs.eval }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BEFORE: ${{ inputs.before }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PASS_WITHOUT_KEY: ${{ inputs.pass-without-key }}
        SECRET_SOURCE: ${{ github.secret_source }}
      run: |
        whichtool=$RUNNER_TEMP/whichtool/venv/bin/whichtool
        run=$RESULTS/runs/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
        summarise() { printf '%s\n\n' "$@" >>"$GITHUB_STEP_SUMMARY"; }
        refuse() { summarise "## whichtool did not run" "$1"; echo "::error::$1"; exit 2; }

        read -r -d '' -a flags <<<"$INPUT_ARGS" || true
        if [[ $INPUT_BASELINE ]]; then flags+=("--baseline=$INPUT_BASELINE"); fi
        if [[ $INPUT_BEFORE ]]; then flags+=("--before=$INPUT_BEFORE"); fi
        if [[ ! $INPUT_BASELINE$INPUT_BEFORE ]]; then
          # GitHub checks out the pull request merged into its base. The first parent of that
          # merge differs from it by this pull request alone, whatever has landed since.
          [[ $GITHUB_EVENT_NAME == pull_request && $(git rev-parse HEAD) == "$GITHUB_SHA" ]] ||
            refuse "This checkout is not a pull request's merge. Set the input before or baseline."
          git rev-parse --quiet --verify 'HEAD^1' >/dev/null ||
            refuse "The base commit was not fetched. Give actions/checkout fetch-depth: 2."
          flags+=('--before=git:HEAD^1')
        fi

        # Descriptions, replies and build output must not be read as workflow commands.
        token=$(head -c 32 /dev/urandom | sha256sum | cut -c -32)
        echo "::stop-commands::$token"
        mkdir -p "$RESULTS"
        code=0
        "$whichtool" gate "${flags[@]}" --out "$run" --junit "$RESULTS/gate.xml" \
          --markdown "$RESULTS/gate.md" -- "$INPUT_EVAL" 2>&1 | tee "$RESULTS/gate.log" || code=$?
        if [[ $INPUT_BASELINE && -f $run/run.json ]]; then
          printf '%s\n' "$RESULTS"/runs/*/ | sort -V | head -n -90 | xargs -r -d '\n' rm -r --
          "$whichtool" history "$RESULTS/runs" || true # The verdict stands without the page.
        fi
        echo "::$token::"
        if [[ -f $run/run.json ]]; then echo "ran=true" >>"$GITHUB_OUTPUT"; fi

        if [[ -f $RESULTS/gate.md ]]; then
          cat "$RESULTS/gate.md" >>"$GITHUB_STEP_SUMMARY"
          exit "$code"
        fi
        summarise "## whichtool did not run" "$(tail -n 40 "$RESULTS/gate.log" | tr '\r' '\n' | sed 's/^/    /')"
        if [[ $code == 2 ]] && grep -q 'no API key: ' "$RESULTS/gate.log"; then
          case $SECRET_SOURCE in
          None)
            advice="GitHub gives no secrets to a pull request from a fork, so this change was not checked. A maintainer who has read it can push it to a branch of this repository." ;;
          Dependabot)
            advice="Dependabot has secrets of its own, so this change was not checked. Add the key under Settings > Secrets and variables > Dependabot." ;;
          *)
            advice="Add the key under Settings > Secrets and variables > Actions, and pass it in the env of this step." ;;
          esac
          summarise "$advice"
          if [[ $INPUT_PASS_WITHOUT_KEY == true && $SECRET_SOURCE =~ ^(None|Dependabot)$ ]]; then
            echo "::warning::$advice"
            exit 0
          fi
          echo "::error::$advice"
        fi
        exit "$code"

    - name: Save the local model
      if: ${{ !cancelled() && steps.gate.outputs.ran && steps.install.outputs.model && steps.model.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/whichtool/cache/models
        key: whichtool-model-${{ steps.install.outputs.model }}

    - name: Save the history
      if: ${{ !cancelled() && steps.gate.outputs.ran && inputs.baseline }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/whichtool/${{ steps.install.outputs.id }}/runs
        key: whichtool-history-${{ steps.install.outputs.id }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Upload the reports
      if: ${{ !cancelled() && steps.gate.outputs.ran }}
      uses: actions/upload-artifact@v7
      with:
        name: whichtool-${{ steps.install.outputs.id }}-${{ github.run_attempt }}
        overwrite: true
        path: |
          ${{ runner.temp }}/whichtool/${{ steps.install.outputs.id }}/gate.xml
          ${{ runner.temp }}/whichtool/${{ steps.install.outputs.id }}/runs/history.html
          ${{ runner.temp }}/whichtool/${{ steps.install.outputs.id }}/runs/*/report.html
          ${{ runner.temp }}/whichtool/${{ steps.install.outputs.id }}/runs/${{ github.run_id }}-${{ github.run_attempt }}
