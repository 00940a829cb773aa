# Copy to .github/workflows/checks.yml. It fails when the committed checks no longer fit the tables.
name: Checks are up to date
on:
  pull_request:
  schedule:
    - cron: "0 6 * * 1"
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # SODAGEN_GIT is the address of your copy of sodagen, with a tag: https://host/team/sodagen.git@v1
      - run: pip install "sodagen[postgres] @ git+$SODAGEN_GIT"
        env:
          SODAGEN_GIT: ${{ vars.SODAGEN_GIT }}
      # For a database, name its tables in place of the file, such as 'sales.*'.
      - run: sodagen suite orders.csv -o checks/ --no-llm --check --diff
        env:
          SODAGEN_SOURCE: ${{ secrets.SODAGEN_SOURCE }}
          SODAGEN_PASSWORD: ${{ secrets.SODAGEN_PASSWORD }}
