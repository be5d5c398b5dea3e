name: design
match: { team: design }
hardening: none
settings:
  sandbox:
    enabled: true
    enabledPlatforms: [macos]
