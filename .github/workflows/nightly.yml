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
    uses: ./.github/workflows/ci.yml
    with:
      # The index's CUDA version is that of the stack `newest`.
      command: |
        tools/test --install
        stacks=~/.cache/torchmend-stacks
        "$stacks/uv/bin/uv" pip install --python "$stacks/newest/bin/python" \
          --prerelease allow --upgrade-package torch torch \
          --index-url https://download.pytorch.org/whl/nightly/cu132
        "$stacks/newest/bin/python" -c "import torch; assert '.dev' in torch.__version__"
        tools/test --no-build tests/integration/test_torch_contract.py -k newest
