name: plugin

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Builds as a user does, from the installed package and upstream DPF, then plays through the result.
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: DISTRHO/DPF
          ref: 4238e1c7f0351bbe488d79f0899c540543ac7583
          path: DPF
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - run: agogic plugin install --dpf DPF --to built
        env:
          CXXFLAGS: -Werror
      - run: python tests/ports/plugin/round_trip.py "$PWD/built"
      - if: runner.os == 'macOS'
        run: |
          mkdir -p ~/Library/Audio/Plug-Ins/Components
          cp -R built/agogic.component ~/Library/Audio/Plug-Ins/Components/
          auval -v aumi agPf Agog
      # An artifact loses the modes of its files, and an archive keeps them.
      - run: tar -czf agogic-plugin.tar.gz -C built .
      - uses: actions/upload-artifact@v4
        with:
          name: agogic-plugin-${{ runner.os }}
          path: agogic-plugin.tar.gz
