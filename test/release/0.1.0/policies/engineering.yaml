name: engineering
extends: baseline
match: { team: engineering }
priority: 10
targets: [claude-code, codex]
settleAfterDays: 90
settings:
  sandbox:
    network:
      allowedDomains: [packages.example.com]
