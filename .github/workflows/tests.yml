# The tests that need no PyTorch. `.ci/run` runs the whole suite and the linters.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  base:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.pins }} dependencies
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
        pins: [newest]
        include:
          - { os: ubuntu-latest, python: "3.11", pins: oldest }
    defaults:
      run:
        shell: bash
    env:
      HNSWLIB_NO_NATIVE: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Hold pip to the oldest versions that setup.cfg allows
        if: matrix.pins == 'oldest'
        run: |
          sed -n '/^install_requires/,/^$/s/>=/==/p' setup.cfg > "$RUNNER_TEMP/oldest.txt"
          echo "PIP_CONSTRAINT=$RUNNER_TEMP/oldest.txt" >> "$GITHUB_ENV"
      - run: python -m pip install ".[hnsw]" pytest "dask[distributed]" scikit-learn textblob vaderSentiment
      - run: >-
          python -m pytest
          --ignore tests/test_bench.py
          --ignore tests/test_export.py
          --ignore tests/test_gpu.py
          --ignore tests/test_japanese.py
          --ignore tests/test_own_data.py
          --ignore tests/test_reasoner.py
          --ignore tests/test_reproduce.py
          --ignore tests/test_sentiment.py
