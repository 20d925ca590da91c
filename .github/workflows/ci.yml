name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # Debian, for its Chromium
    timeout-minutes: 30
    env:
      SCIKIT_LEARN_DATA: /tmp/scikit_learn_data
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: /tmp/scikit_learn_data
          key: olivetti
      - run: bash .ci/run
