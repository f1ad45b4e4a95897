name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The tests need g++ 12 as the default compiler, and mount namespaces.
      image: debian:bookworm
      options: --privileged
      volumes:
        - /usr/local/lib/android:/unused/android
        - /usr/share/dotnet:/unused/dotnet
    steps:
      - name: Make room for the stacks
        run: find /unused -mindepth 2 -delete
      - name: Install git, g++ and Python
        run: |
          apt-get update -qq
          apt-get install -qq -y build-essential git python3-dev python3-pip
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests build the last release from history
      - uses: actions/cache@v4
        with:
          path: ~/.cache/torchmend-stacks/core-objects
          key: core-objects-${{ github.sha }}
          restore-keys: core-objects-
      - run: .ci/run
