name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # Debian 12 with the CUDA toolkit's compiler, so that the kernels are built too.
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install the tools that .ci/run does not
        run: |
          apt-get -qq update
          apt-get -qq install --no-install-recommends bzip2 ca-certificates curl git make python3
          curl -fsSLO https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i cuda-keyring_1.1-1_all.deb
          rm cuda-keyring_1.1-1_all.deb
          apt-get -qq update
          apt-get -qq install --no-install-recommends cuda-minimal-build-13-0 cuda-libraries-dev-13-0 cuda-nvml-dev-13-0
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
