name: Agent

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    outputs:
      # The MSI is built on Linux, by a Node of the same version as the one that goes into it.
      windows-node: ${{ steps.windows-node.outputs.version }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci --ignore-scripts

      - name: Test the parts that need no sandbox and no POSIX file system
        run: >-
          npx vitest run --project unit libs/settings libs/targets libs/trust
          apps/agent/src/targets/claude-code/systems apps/agent/src/daemon

      - name: Test the whole agent
        if: runner.os == 'Linux'
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sh scripts/setup.sh sandbox postgres
          sudo apt-get update -qq && sudo apt-get install -y -qq rpm
          npm run package
          sudo env "PATH=$PATH" CI=true npx vitest run apps/agent test/agent test/run

      - name: Install, run and remove the .deb
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install -y ./dist/packages/*.deb
          (sudo lockstep-agent status --json || true) | jq -e '.verdict == "unmanaged"'
          sudo lockstep-agent doctor --self-test --json | tee self-test-root.json
          sudo apt-get purge -y lockstep-agent
          test ! -e /opt/lockstep

      - name: Build, install, upgrade and run the .pkg
        if: runner.os == 'macOS'
        run: |
          npm run package
          for _ in install upgrade; do sudo installer -pkg dist/packages/*.pkg -target /; done
          log='/Library/Application Support/Lockstep/private/daemon.log'
          for _ in $(seq 60); do sudo grep -qs no-settings "$log" && break; sleep 1; done
          sudo grep no-settings "$log"
          (sudo /usr/local/bin/lockstep-agent status --json || true) | jq -e '.verdict == "unmanaged" and .accounts > 0'

      - name: Self-test the installed agent, as root and as a user
        if: runner.os == 'macOS'
        run: |
          failed=0
          sudo /usr/local/bin/lockstep-agent doctor --self-test --json | tee self-test-root.json || failed=1
          /usr/local/bin/lockstep-agent doctor --self-test --json | tee self-test-user.json || failed=1
          exit "$failed"

      - name: Remove the .pkg
        if: runner.os == 'macOS'
        run: |
          sudo /opt/lockstep/uninstall.sh
          test ! -e /opt/lockstep

      - uses: actions/upload-artifact@v4
        if: always() && runner.os != 'Windows'
        with:
          name: self-test-${{ runner.os }}
          path: self-test-*.json

      - name: Set Node for Windows aside
        id: windows-node
        if: runner.os == 'Windows'
        run: |
          folder=$(dirname "$(command -v node)")
          mkdir -p dist/packages
          cp "$folder/node.exe" "$folder/LICENSE" dist/packages
          echo "version=$(node -p process.versions.node)" >>"$GITHUB_OUTPUT"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ runner.os == 'Windows' && 'node-for-windows' || format('packages-{0}', runner.os) }}
          path: |
            dist/packages/*.deb
            dist/packages/*.rpm
            dist/packages/*.pkg
            dist/packages/node.exe
            dist/packages/LICENSE
          if-no-files-found: error

  build-msi:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ needs.build.outputs.windows-node }}
      - uses: actions/download-artifact@v5
        with:
          name: node-for-windows
          path: dist/node
      - run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq wixl
          npm ci --ignore-scripts
          npm run package -- --platform win32-x64 --node dist/node/node.exe
      - uses: actions/upload-artifact@v4
        with:
          name: packages-Windows
          path: |
            dist/packages/*.msi
            dist/packages/*.ps1
          if-no-files-found: error

  try-msi:
    needs: build-msi
    runs-on: windows-2025
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: packages-Windows
          path: dist/packages
      - name: Install, run, self-test and remove the MSI
        shell: powershell
        run: test/desktop/try-msi.ps1 dist/packages
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: self-test-Windows
          # Written by the script above, with: lockstep-agent doctor --self-test
          path: self-test.json
