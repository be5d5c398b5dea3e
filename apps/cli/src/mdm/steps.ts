// The page that tells an administrator where each file goes. It never holds the token.
import type { BundleRequest, Tool } from './enrollment.js';

export const NO_TEAM_ID =
  'There is no Full Disk Access profile, so on macOS projects in protected folders leave the locks unknown. Make the bundle with --team-id, the Team ID that signed the package.';

const TITLES: Record<Tool, string> = {
  jamf: 'Jamf Pro',
  kandji: 'Kandji',
  intune: 'Intune',
  linux: 'a Linux image',
};

export function stepsPage({ tool, settings, teamId, terms }: BundleRequest): string {
  const profiles = ['enrollment', 'background-item', ...(teamId ? ['full-disk-access'] : [])]
    .map((name) => `\`${name}.mobileconfig\``)
    .join(', ');
  const paragraphs = [
    `# Lockstep through ${TITLES[tool]}`,
    `Devices enrol with \`${settings.server}\`. ${terms}`,
    'The files whose names start with `enroll` hold the token: keep them out of version control. ' +
      (tool === 'linux'
        ? 'Whoever has the image can read the token'
        : 'Any account on a Mac or a Windows device can read the token') +
      ', so revoke it when the rollout is over (`lockstep enrollment revoke ID`). Enrolled devices stay enrolled.',
    STEPS[tool](profiles),
    ...(tool === 'linux' || teamId ? [] : [NO_TEAM_ID]),
    '## Check',
    '`lockstep devices list` shows each device as it enrols. On one that does not appear, `sudo lockstep-agent doctor` names the fix.',
    ...(tool === 'linux'
      ? []
      : [
          'Deliver no settings to `com.anthropic.claudecode` on these devices: Claude Code would then ignore the policy, and nothing would confine hooks and MCP servers.',
        ]),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}

const STEPS: Record<Tool, (profiles: string) => string> = {
  jamf: (profiles) => `## Steps

1. Upload each of these as a computer-level configuration profile, and scope it: ${profiles}.
2. Upload the agent's \`.pkg\`, and install it with a policy of the same scope.
3. Add a computer extension attribute of type String, with \`compliance.sh\` as its script.
4. Make a smart group in which that attribute **is not** \`compliant\`. Do not use "like", which also matches \`non-compliant\`.`,

  kandji: (profiles) => `## Steps

1. Add each of these to the Library as a Custom Profile, and assign it to a Blueprint: ${profiles}.
2. Add the agent's \`.pkg\` as a Custom App in the same Blueprint.
3. Add a Custom Script with \`compliance.sh\` as its audit script. It passes only on a compliant device, and its output says why not.`,

  intune: (
    profiles,
  ) => `Give each compliance policy a grace period: a device that has slept has a stale result until its next scan.

## Windows

1. Add the agent's \`.msi\` as an app that installs in the system context. As a Win32 app, it takes the \`-detect.ps1\` beside it.
2. Add \`enroll-windows.ps1\` as a platform script that does not run with the logged-on credentials.
3. Add \`compliance.ps1\` as a compliance script, likewise. It works in 32-bit and 64-bit PowerShell.
4. Make a compliance policy with custom settings from that script and \`rules-windows.json\`.

Native Windows has no sandbox. These rules show that the policy is installed and no lock is broken, not that commands are sandboxed.

## macOS

1. Add each of these as a custom configuration profile on the device channel: ${profiles}.
2. Add the agent's \`.pkg\` as a macOS app (PKG).
3. Add \`compliance.sh\` as a custom attribute of type String. It shows the verdict, and does not bear on Intune's compliance.

## Linux

1. Install the agent's \`.deb\` or \`.rpm\` from your image or your package repository.
2. Add \`enroll-linux.sh\` as a platform script whose execution context is Root.
3. Add \`compliance.sh\` as a compliance script. Intune runs it as the user, which is enough.
4. Make a compliance policy with custom settings from that script and \`rules-linux.json\`.`,

  linux: () => `## Steps

1. Install the agent's \`.deb\` or \`.rpm\`. In an image, set \`LOCKSTEP_NO_START=1\` for that command, so that the service stays stopped.
2. As root: \`install -D -m 600 enrollment.json /etc/lockstep/enrollment.json\`
3. Capture an image without rebooting it. Each machine then makes its own key when it first starts.
4. Run \`compliance.sh\` from your inventory tool. It prints one line of JSON, and exits 0 only on a compliant device.`,
};
