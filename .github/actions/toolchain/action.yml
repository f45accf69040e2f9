name: Toolchain
description: Installs on Debian 12 what the Makefile and .ci/run do not, such as CUDA's compiler.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        apt-get -qq install --no-install-recommends bzip2 curl make python3
        curl -fsSL -o /tmp/keyring.deb https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
        dpkg -i /tmp/keyring.deb
        apt-get -qq update
        apt-get -qq install --no-install-recommends cuda-minimal-build-13-0 cuda-libraries-dev-13-0 cuda-nvml-dev-13-0
        git config --global --add safe.directory '*'
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
