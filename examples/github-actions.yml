# Copy this to .github/workflows/casebook.yml. docs/ci.md says what to set, and what the answers mean.
name: Property tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      # On a pull request, GITHUB_SHA and GITHUB_REF_NAME are those of a merge commit that nobody else can fetch.
      REVISION: ${{ github.event.pull_request.head.sha || github.sha }}
      BRANCH: ${{ github.head_ref || github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ env.REVISION }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install . pytest hypothesis

      - name: Run the tests
        id: tests
        # In CI, Hypothesis would try the same inputs on every run. Its default profile draws new ones.
        # 1 means that some tests failed, and Casebook says whether those are new. Any other trouble ends the job.
        run: |
          status=0
          pytest --junitxml=junit.xml --hypothesis-profile=default --hypothesis-show-statistics || status=$?
          echo "status=$status" >> "$GITHUB_OUTPUT"
          [ "$status" -le 1 ]

      - name: Upload to Casebook
        env:
          CASEBOOK_URL: ${{ vars.CASEBOOK_URL }}
          # From `casebook token create ci --role uploader --repo NAME`. It can upload, and nothing else.
          CASEBOOK_TOKEN: ${{ secrets.CASEBOOK_TOKEN }}
          CASEBOOK_REPO: ${{ github.event.repository.name }}
          TESTS_STATUS: ${{ steps.tests.outputs.status }}
        run: |
          # Pull requests from forks and from Dependabot get no secret. There, any failing test fails the job.
          if [ -z "$CASEBOOK_TOKEN" ]; then
            echo "There is no CASEBOOK_TOKEN, so nothing is uploaded, and known failures count too."
            exit "$TESTS_STATUS"
          fi
          curl --silent --show-error --fail-with-body "$CASEBOOK_URL/api/v1/imports" \
            --header "Authorization: Bearer $CASEBOOK_TOKEN" --form file=@junit.xml \
            --form-string "repo=$CASEBOOK_REPO" --form-string "revision=$REVISION" --form-string "branch=$BRANCH" \
            --output answer.json || { cat answer.json; exit 1; }
          jq --raw-output .markdown answer.json | tee -a "$GITHUB_STEP_SUMMARY"
          jq --exit-status '.failures.new + .failures.broken == 0 and .skipped == []' answer.json
