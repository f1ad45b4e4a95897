# Warns before a release of torch changes a private function that torchmend patches.
name: Torch nightly

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  contract:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install pytest and torch's nightly build
        run: |
          pip install --constraint tools/requirements.txt pytest numpy setuptools
          pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cpu
      - name: Check what the patches assume
        env:
          TORCHMEND_CONTRACT_PYTHON: python
        run: python -m pytest tests/integration/test_torch_contract.py -k newest
