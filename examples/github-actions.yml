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
    # A pull request from a fork gets no secret.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install . pytest hypothesis

      - name: Run the tests
        # 1 means that some failed, and Casebook says whether those are new. Any other trouble ends the job.
        run: pytest --junitxml=junit.xml --hypothesis-show-statistics || [ $? -eq 1 ]

      - name: Upload to Casebook
        env:
          CASEBOOK_URL: ${{ vars.CASEBOOK_URL }}
          # From `casebook token create ci --role uploader --repo NAME`. It can upload, and nothing else.
          CASEBOOK_TOKEN: ${{ secrets.CASEBOOK_TOKEN }}
          CASEBOOK_REPO: ${{ github.event.repository.name }}
        run: |
          curl --silent --show-error --fail-with-body "$CASEBOOK_URL/api/v1/imports" \
            --header "Authorization: Bearer $CASEBOOK_TOKEN" --form file=@junit.xml \
            --form-string "repo=$CASEBOOK_REPO" --form-string "revision=$GITHUB_SHA" --form-string "branch=$GITHUB_REF_NAME" \
            --output answer.json || { cat answer.json; exit 1; }
          jq --raw-output .markdown answer.json | tee -a "$GITHUB_STEP_SUMMARY"
          jq --exit-status '.failures.new + .failures.broken == 0 and .skipped == []' answer.json
