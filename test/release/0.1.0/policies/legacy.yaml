# With no hardening, a user's own settings can break these locks.
name: legacy
match: { team: legacy }
hardening: none
targets: [claude-code, codex]
settings:
  env: { GREETING: 'Grüße, "世界" <&> \ 🙂', VERSION: 1.10 }
  permissions:
    deny: ['Read(~/.netrc)']
  sandbox:
    enabled: true
    failIfUnavailable: true
    network:
      allowManagedDomainsOnly: true
      allowedDomains: [git.example.com, '*.corp.example.com']
      deniedDomains: [old.corp.example.com]
    filesystem:
      allowManagedReadPathsOnly: true
      denyRead: [~/.aws]
      allowWrite: [~/.npm]
