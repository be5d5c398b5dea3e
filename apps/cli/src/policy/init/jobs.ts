// The CI jobs that check a change of policies, plan it, and publish it once it is merged.
import { quote } from 'shell-quote';

export const CI_SYSTEMS = ['github', 'gitlab', 'none'] as const;
export type CiSystem = (typeof CI_SYSTEMS)[number];

interface Job {
  /** From the top of the repository. */
  file: string;
  /** `folder` is the policies' path from the top of the repository. */
  text(folder: string): string;
}

const PACKAGE = 'the URL of the Lockstep package that `npm pack` made, or its git URL';
const FIRST_STEP =
  'Add --monitor to the publish to install nothing, or learn: true to a policy to see which hosts people use.';

/** It installs by URL, never by name: a package called "lockstep" in a registry may be anyone's. */
function install(prefix: string): string {
  return `npm install --prefix "${prefix}" --no-audit --no-fund "\${LOCKSTEP_PACKAGE:?Set it as the top of this file says}"`;
}

function commandsFor(folder: string): Record<'check' | 'plan' | 'publish', string> {
  const path = quote([folder.startsWith('-') ? `./${folder}` : folder]);
  return {
    check: `lockstep policy check ${path} --strict`,
    plan: `lockstep policy plan ${path} --prune --strict`,
    publish: `lockstep policy publish ${path} --prune --strict`,
  };
}

function github(folder: string): string {
  const { check, plan, publish } = commandsFor(folder);
  const setUp = `      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Install Lockstep
        run: |
          ${install('$RUNNER_TEMP/lockstep')}
          echo "$RUNNER_TEMP/lockstep/node_modules/.bin" >> "$GITHUB_PATH"`;
  return `# Checks, tests and plans the policies in a pull request, and publishes them from the default branch.
#
# Variables of the repository:
#   LOCKSTEP_URL         the server, which the runner must be able to reach
#   LOCKSTEP_PACKAGE     ${PACKAGE}
# A secret of the repository:
#   LOCKSTEP_PLAN_TOKEN  from: lockstep token create --name policy-plans --role auditor
# A secret of the environment "policies". Limit that to the default branch, so that no pull request can publish:
#   LOCKSTEP_TOKEN       from: lockstep token create --name policy-pipeline --role author
name: Policies

on:
  pull_request:
  push:

permissions:
  contents: read

env:
  LOCKSTEP_URL: \${{ vars.LOCKSTEP_URL }}
  LOCKSTEP_PACKAGE: \${{ vars.LOCKSTEP_PACKAGE }}

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
${setUp}
      - name: Check the policies, and run their tests
        run: |
          ${check} --format github
      - name: Show what publishing would do
        # These pull requests get no secrets.
        if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
        env:
          LOCKSTEP_TOKEN: \${{ secrets.LOCKSTEP_PLAN_TOKEN }}
        run: |
          ${plan}

  publish:
    if: github.event_name == 'push' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: policies
    concurrency: publish-policies
    steps:
${setUp}
      # ${FIRST_STEP}
      - name: Publish, and delete every policy that is not in the folder
        env:
          LOCKSTEP_TOKEN: \${{ secrets.LOCKSTEP_TOKEN }}
        run: |
          ${publish}
`;
}

function gitlab(folder: string): string {
  const { check, plan, publish } = commandsFor(folder);
  return `# Checks, tests and plans the policies in a merge request, and publishes them from the default branch.
#
# Variables of the project:
#   LOCKSTEP_URL         the server, which the runner must be able to reach
#   LOCKSTEP_PACKAGE     ${PACKAGE}
#   LOCKSTEP_PLAN_TOKEN  masked, from: lockstep token create --name policy-plans --role auditor
# A protected variable, so that no merge request can publish:
#   LOCKSTEP_TOKEN       masked, from: lockstep token create --name policy-pipeline --role author
.lockstep:
  image: node:24
  before_script:
    - |
      tools=$(mktemp -d)
      ${install('$tools')}
      export PATH="$tools/node_modules/.bin:$PATH"

plan-policies:
  extends: .lockstep
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      ${check}
    - |
      LOCKSTEP_TOKEN="$LOCKSTEP_PLAN_TOKEN" ${plan}

# It deletes every policy that is not in the folder.
# ${FIRST_STEP}
publish-policies:
  extends: .lockstep
  stage: deploy
  resource_group: publish-policies
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      ${publish}
`;
}

export const JOBS: Record<CiSystem, Job | null> = {
  github: { file: '.github/workflows/policies.yml', text: github },
  gitlab: { file: '.gitlab-ci.yml', text: gitlab },
  none: null,
};
