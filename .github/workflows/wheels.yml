name: Wheels

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    steps:
      - run: apt-get -qq update && apt-get -qq install --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchain
      # The last wheel has the stable ABI, and serves all later versions of Python.
      - name: Build and try the wheels
        run: |
          for version in 3.10 3.11 3.12; do
            micromamba create --yes --quiet --prefix "/opt/$version" --channel conda-forge "python=$version" pip
            PYTHON="/opt/$version/bin/python" make wheel
            "/opt/$version/bin/pip" install dist/*-cp"$(echo "$version" | tr -d .)"-*.whl
            scripts/try-installed "/opt/$version/bin"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist
