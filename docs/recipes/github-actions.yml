# Copy to .github/workflows/trueup.yml. See docs/pull-requests.md for the variable.
name: trueup
on:
  pull_request:
  # Pull requests can share only a cache that the default branch has saved.
  push:
    branches: [main]

permissions: {}

concurrency:
  group: trueup-${{ github.ref }}
  cancel-in-progress: true

jobs:
  report:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      # Only the trusted branch is checked out. trueup reads the pull request's commit as data.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false

      - uses: actions/setup-node@v4
        with:
          node-version: 22

      - name: Install trueup
        env:
          TRUEUP_GIT_URL: ${{ vars.TRUEUP_GIT_URL }}
        run: |
          npm install --prefix "$RUNNER_TEMP/trueup" "${TRUEUP_GIT_URL:?set this repository variable}"
          echo "$RUNNER_TEMP/trueup/node_modules/.bin" >> "$GITHUB_PATH"

      - name: Cache etcd and kube-apiserver
        uses: actions/cache@v4
        with:
          path: ~/.cache/trueup/programs
          key: trueup-${{ runner.os }}-${{ runner.arch }}-${{ vars.TRUEUP_GIT_URL }}

      # GITHUB_SHA is the merge of the pull request into its base.
      - name: Rehearse
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          set -o pipefail
          git config --global "credential.$GITHUB_SERVER_URL.helper" '!gh auth git-credential'
          if [ -f .trueup-rules.yaml ]; then set -- --rules .trueup-rules.yaml; fi
          trueup diff --base "$GITHUB_SHA^" --ref "$GITHUB_SHA" --rehearse "$@" --github-annotations --output markdown |
            tee "$RUNNER_TEMP/trueup.md" >> "$GITHUB_STEP_SUMMARY"

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: trueup
          path: ${{ runner.temp }}/trueup.md
          overwrite: true

  # A job of its own, so that nothing that renders the pull request holds a token that can write.
  comment:
    needs: report
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: trueup

      - name: Write or update the comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          if [ "$(wc -c < trueup.md)" -gt 65000 ]; then
            echo "### trueup: too many deletes to fit in a comment. [Read them all]($run)." > trueup.md
          fi
          printf '<!-- trueup -->\n' | cat - trueup.md > body.md
          mine='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- trueup -->"))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$mine" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@body.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@body.md
          fi
