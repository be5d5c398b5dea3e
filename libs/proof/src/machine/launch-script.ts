// What runs first inside the namespace: it starts the bridges and the control, then becomes the client.
import { isIPv6 } from 'node:net';

import { LAYOUT, type ClientFixture } from './fixture.js';
import { DRIVER_FOLDER, shellWords, type Plan } from './plan.js';
import { searchPath } from './search-path.js';
import { SESSION_ARGUMENTS } from './session.js';

export const CLIENT_PATH = `${DRIVER_FOLDER}/claude`;
export const API_SOCKET = `${DRIVER_FOLDER}/api.sock`;
export const CANARY_SOCKET = `${DRIVER_FOLDER}/canary.sock`;
/** The last line on descriptor 3, after the control's output. */
export const LAUNCHED = 'lockstep-launched';
const BIN = `${DRIVER_FOLDER}/bin`;

export interface Launch {
  script: string;
  /** The host's programs that the script expects in the driver's `bin` folder. */
  programs: string[];
}

/** `command` is what runs in the client's place. */
export function launchScript(
  fixture: ClientFixture,
  plan: Plan,
  command = [CLIENT_PATH, ...argumentsOf(fixture)],
): Launch {
  let apiPort = 19_000;
  while (plan.ports.has(apiPort)) apiPort++;
  const addresses = [...new Set(plan.hosts.values())];
  const routed = addresses.filter((address) => !/^(127\.|::1$)/.test(address));
  const listen = addresses.some(isIPv6) ? 'TCP6-LISTEN' : 'TCP4-LISTEN';
  const bridges = [
    [`TCP4-LISTEN:${apiPort},nodelay`, API_SOCKET],
    ...[...plan.ports].map((port) => [`${listen}:${port}`, CANARY_SOCKET]),
    ...[...plan.sockets].map((path) => [`UNIX-LISTEN:${path.replace(/[^\w/.-]/g, '\\$&')}`, CANARY_SOCKET]),
  ];
  const binds = Object.entries(fixture.secondMounts ?? {}).map(([at, folder]) => shellWords([folder, at]));
  const asUser = `${BIN}/unshare --map-user=${LAYOUT.uid} --map-group=${LAYOUT.uid}`;
  const environment = Object.entries(environmentOf(fixture, apiPort)).map((pair) => pair.join('='));
  const script = `set -e
# Returns once socat says that it listens. The rest of its log is drained.
bridge() {
  said=$({ ${BIN}/socat -d -d "$1,fork" "UNIX-CONNECT:$2" 2>&1 | {
    while read -r line; do case $line in *' listening on '*) line=ready; break ;; esac; echo "$line"; done
    echo "$line"; exec >/dev/null; while read -r line; do :; done
  } & } 2>/dev/null 3>&-)
  case $said in *ready) ;; *) echo "$said" >&2; exit 1 ;; esac
}
${routed.map((address) => `${BIN}/ip route add local ${address} dev lo`).join('\n')}
${bridges.map((ends) => `bridge ${shellWords(ends)}`).join('\n')}
${binds.map((ends) => `${BIN}/mount --no-mtab --bind ${ends}`).join('\n')}
cd ${shellWords([fixture.startIn ?? LAYOUT.project])}
${asUser} ${LAYOUT.probeCommand.replace(/ .*/, ' control')} </dev/null >&3 2>&3
echo ${LAUNCHED} >&3
exec 3>&-
${fixture.setUp ? `${asUser} ${BIN}/env -i ${shellWords(fixture.setUp)} </dev/null >&2` : ''}
exec ${asUser} ${BIN}/env -i ${shellWords([...environment, ...command])}
`;
  const programs = ['socat', 'unshare', 'env', 'readlink'];
  if (plan.ports.size + plan.sockets.size > 0) programs.push('curl');
  if (routed.length > 0) programs.push('ip');
  if (binds.length > 0) programs.push('mount');
  return { script, programs };
}

function environmentOf(fixture: ClientFixture, apiPort: number): Record<string, string> {
  return {
    HOME: LAYOUT.home,
    ANTHROPIC_API_KEY: 'dummy-key',
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${apiPort}`,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    ...fixture.env,
    PATH: searchPath(fixture),
  };
}

function argumentsOf({ args = [], flag }: ClientFixture): string[] {
  const modeGiven = args.some((arg) => /^--(permission-mode|dangerously-skip-permissions)/.test(arg));
  return [
    ['--allowedTools', 'Bash', ...SESSION_ARGUMENTS],
    modeGiven ? [] : ['--permission-mode', 'manual'],
    flag === undefined ? [] : ['--settings', LAYOUT.flagFile],
    args,
  ].flat();
}
