name: baseline
description: Every device that no other policy matches.
helpContact: security@example.com
neverOpen: [~/.ssh]
maxExceptionTime: 60d
settings:
  sandbox:
    enabled: true
    failIfUnavailable: true
    enabledPlatforms: [macos, linux, wsl]
    network:
      allowManagedDomainsOnly: true
      allowedDomains: [git.example.com, docs.example.com]
    filesystem:
      allowManagedReadPathsOnly: true
      denyRead: [~/.ssh, ~/.kube]
tests:
  - { name: an unlisted host, connect: 'example.org:443', expect: blocked }
