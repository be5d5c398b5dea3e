# Nobody knows yet which hosts the support team needs, so its policy finds out before it blocks any.
name: support
extends: baseline
match: { team: support }
priority: 10
learn: true
# Remove this with learn.
waive: [an unlisted host]

settings:
  requiredMinimumVersion: 2.1.285
  sandbox:
    network:
      allowedDomains:
        - tickets.example.com # the help desk
