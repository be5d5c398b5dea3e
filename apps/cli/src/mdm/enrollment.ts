// The server and token, in the form in which the agent looks for them on Linux and Windows.

export interface EnrollmentSettings {
  server: string;
  token: string;
  /** A private certificate authority, in PEM. */
  ca: string | undefined;
  /** The HTTP proxy through which devices reach the server. */
  proxy?: string | undefined;
}

export const TOOLS = ['jamf', 'kandji', 'intune', 'linux'] as const;
export type Tool = (typeof TOOLS)[number];

/** What `mdm bundle` was asked to write. */
export interface BundleRequest {
  tool: Tool;
  settings: EnrollmentSettings;
  teamId: string | undefined;
  /** Where Intune sends a user whose device fails a rule. */
  helpUrl: string | undefined;
  /** Sentences on what the token may do. */
  terms: string;
}

/** As macOS preferences and registry values are named. */
export function namedValues({ server, token, ca, proxy }: EnrollmentSettings): Record<string, string> {
  return {
    ServerURL: server,
    EnrollmentToken: token,
    ...(ca && { CertificateAuthority: ca }),
    ...(proxy && { ProxyURL: proxy }),
  };
}

export function enrollmentFile({ server, token, ca, proxy }: EnrollmentSettings): string {
  return `${JSON.stringify({ server, token, ca, proxy }, null, 2)}\n`;
}

/** For a tool that can run a script as root but cannot deliver a file. No line of the JSON can end the here-document. */
export function enrollmentShellScript(settings: EnrollmentSettings): string {
  return `#!/bin/sh
# Gives the Lockstep agent its server and enrolment token. Run it as root.
set -eu
folder=/etc/lockstep
[ -d "$folder" ] || mkdir -m 755 "$folder"
draft=$(mktemp "$folder/.enrollment.XXXXXX")
cat > "$draft" <<'END'
${enrollmentFile(settings)}END
mv -f "$draft" "$folder/enrollment.json"
`;
}

export function enrollmentPowerShell(settings: EnrollmentSettings): string {
  // Addresses, a token and PEM are all ASCII, so the typographic quotes that PowerShell also takes cannot occur.
  const values = Object.entries(namedValues(settings)).map(
    ([name, value]) =>
      `Set-ItemProperty -LiteralPath $key -Name '${name}' -Value '${value.replaceAll("'", "''")}'`,
  );
  const unused = ['CertificateAuthority', 'ProxyURL']
    .filter((name) => !(name in namedValues(settings)))
    .map((name) => `Remove-ItemProperty -LiteralPath $key -Name '${name}' -ErrorAction SilentlyContinue`);
  return String.raw`# Gives the Lockstep agent its server and enrolment token. Run it as SYSTEM.
$ErrorActionPreference = 'Stop'
# Cmdlets only, for Constrained Language Mode. 32-bit and 64-bit programs share this key.
$key = 'HKLM:\SOFTWARE\Policies\Lockstep'
if (-not (Test-Path -LiteralPath $key)) { New-Item -Path $key | Out-Null }
${[...unused, ...values].join('\n')}
`;
}
