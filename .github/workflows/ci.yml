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
      - run: apt-get -qq update && apt-get -qq install --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchain
      - run: .ci/run
