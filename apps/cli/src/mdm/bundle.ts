// Which files each tool gets.
import { compliancePowerShell, complianceShellScript, intuneRules } from './compliance.js';
import {
  enrollmentFile,
  enrollmentPowerShell,
  enrollmentShellScript,
  type BundleRequest,
  type Tool,
} from './enrollment.js';
import { backgroundItemProfile, enrollmentProfile, fullDiskAccessProfile } from './profiles.js';
import { stepsPage } from './steps.js';

export interface BundleFile {
  name: string;
  text: string;
  mode: number;
}

export const STEPS = 'STEPS.md';

export function bundleFiles(request: BundleRequest): BundleFile[] {
  const texts = { ...CONTENTS[request.tool](request), [STEPS]: stepsPage(request) };
  return Object.entries(texts).map(([name, text]) => {
    const mode = name.endsWith('.sh') ? 0o755 : 0o644;
    return { name, text, mode: text.includes(request.settings.token) ? 0o600 : mode };
  });
}

const CONTENTS: Record<Tool, (request: BundleRequest) => Record<string, string>> = {
  jamf: (request) => ({ ...profiles(request), 'compliance.sh': complianceShellScript('jamf', 'output') }),
  kandji: (request) => ({ ...profiles(request), 'compliance.sh': complianceShellScript('intune', 'exit') }),
  intune: (request) => ({
    ...profiles(request),
    'enroll-windows.ps1': enrollmentPowerShell(request.settings),
    'enroll-linux.sh': enrollmentShellScript(request.settings),
    'compliance.ps1': compliancePowerShell(),
    'compliance.sh': complianceShellScript('intune', 'output'),
    'rules-windows.json': intuneRules('windows', request.helpUrl ?? request.settings.server),
    'rules-linux.json': intuneRules('linux', request.helpUrl ?? request.settings.server),
  }),
  linux: ({ settings }) => ({
    'enrollment.json': enrollmentFile(settings),
    'compliance.sh': complianceShellScript('intune', 'exit'),
  }),
};

function profiles({ settings, teamId }: BundleRequest): Record<string, string> {
  return {
    'enrollment.mobileconfig': enrollmentProfile(settings),
    'background-item.mobileconfig': backgroundItemProfile(teamId),
    ...(teamId && { 'full-disk-access.mobileconfig': fullDiskAccessProfile(teamId) }),
  };
}
