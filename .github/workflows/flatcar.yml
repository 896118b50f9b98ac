name: Real Flatcar

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

jobs:
  scenarios:
    # These runners offer KVM. Each job has a rack of its own.
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        scenarios: [TestAccLive, TestAccInstall, TestAccNetboot, TestAccHA, TestAccBlind, TestAccImport, TestAccRedfish, TestAccBastion, TestAccCerts, TestAccRestore, TestAccJoinPools, TestAccPuppet, TestAccTyphoon, TestAccExternal, TestAccVolumesDisks, TestAccInPlace, TestAccSecure]
    steps:
      - uses: actions/checkout@v7.0.0
      - uses: actions/setup-go@v7.0.0
        with:
          go-version-file: go.mod
      - run: make testacc LAB=flatcar RUN=${{ matrix.scenarios }}
        env:
          LIVEBOOT_NO_SKIP: "1"
