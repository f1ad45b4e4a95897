# Publishes a tag such as v1.2.3. PyPI must trust this file and the environment "pypi".
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      # Trying the aarch64 wheels needs Debian's packages for it, and user namespaces.
      image: debian:bookworm
      options: --privileged
    steps:
      - name: Install git, g++ and Python
        run: |
          apt-get update -qq
          apt-get install -qq -y build-essential git python3-dev python3-pip
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag names the version
        run: grep -Fx "__version__ = \"${GITHUB_REF_NAME#v}\"" python/torchmend/__init__.py
      - run: tools/wheels
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  # Only this job may ask for PyPI's token, and it runs none of the project's code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
