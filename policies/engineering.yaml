# Employees who build the product: the baseline, with GitHub, internal services and fewer prompts.
# For devices enrolled with: lockstep enrollment create --label team=engineering
#
#   git push        Over HTTPS, to GitHub too. `gh auth setup-git` supplies the credential. Not over SSH.
#   gh              Reaches GitHub, with a login from ~/.config/gh or GH_TOKEN. Commands can read that token,
#                   so keep its scope narrow. A Linux keyring is out of reach. On macOS, gh may fail to verify
#                   certificates unless you set enableWeakerNetworkIsolation.
#   docker          Fails, as in the baseline. Listing it under excludedCommands would undo every lock.
#   package caches  As in the baseline, with those of pnpm and Yarn.
#   dev servers     On macOS they can listen on localhost. On Linux and WSL, reachable only from the command
#                   that started them: start the server and its tests in one command.
#   native Windows  Unsandboxed and reported as exempt, as in the baseline. Work in WSL 2.
name: engineering
extends: baseline
match: { team: engineering }
priority: 10

settings:
  requiredMinimumVersion: 2.1.285

  permissions:
    # The sandbox does not cover the file tools, and bypass mode turns off their prompts.
    disableBypassPermissionsMode: disable

  sandbox:
    # The sandbox is the boundary, so commands inside it need no prompt.
    autoAllowBashIfSandboxed: true

    network:
      allowedDomains:
        # Anyone can own a repository on GitHub, so this is also a way for data to leave.
        - github.com
        - api.github.com
        - codeload.github.com
        - raw.githubusercontent.com
        - objects.githubusercontent.com
        - release-assets.githubusercontent.com
        # A wildcard covers every depth, but not the name itself.
        - dev.example.com
        - '*.dev.example.com'
      # A deny beats any allow, so production stays closed even if a wider wildcard is added later.
      deniedDomains:
        - prod.example.com
        - '*.prod.example.com'
      # macOS only. It also lets commands reach whatever else listens on localhost.
      allowLocalBinding: true

    filesystem:
      allowWrite:
        - ~/.local/share/pnpm/store
        - ~/Library/pnpm/store
        - ~/.cache/yarn
        - ~/Library/Caches/Yarn

tests:
  - { name: GitHub, connect: 'github.com:443', expect: allowed }
  - { name: development services, connect: 'api.dev.example.com:443', expect: allowed }
  - { name: production, connect: 'db.prod.example.com:443', expect: blocked }
  - { name: gists, connect: 'gist.github.com:443', expect: blocked }
  - { name: the gh login, read: ~/.config/gh/hosts.yml, expect: allowed }
