# This workflow has not yet run on GitHub, and the tests have never run on macOS.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", target: test-all }
          - { os: ubuntu-latest, python: "3.11", target: test-lowest }
          - { os: ubuntu-latest, python: "3.15", target: test-all }
          - { os: macos-latest, python: "3.15", target: test-all }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.target }} PYTHON=python
