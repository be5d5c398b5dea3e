name: finance
match: { team: finance }
hardening: strict
settings:
  sandbox:
    enabled: true
    failIfUnavailable: true
    network:
      allowManagedDomainsOnly: true
      allowedDomains: [ledger.example.com]
    filesystem:
      allowManagedReadPathsOnly: true
      denyRead: [~/.aws]
