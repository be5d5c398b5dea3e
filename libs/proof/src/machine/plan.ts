// Turns probes into the files, hosts, script and tool calls that make them.
import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { posix } from 'node:path';
import { LockstepError } from '@lockstep/model';
import { parse } from 'shell-quote';
import { LAYOUT, type ClientFixture, type ToolCall } from './fixture.js';
import { EXTENSION_PROGRAMS, type ProbeExtension } from './probe-extensions.js';
import type { Probe } from './probe.js';

/** The driver's own files, as seen from inside. */
export const DRIVER_FOLDER = '/opt/lockstep';
export const STAND_IN_FOLDER = `${DRIVER_FOLDER}/stand-ins`;
export const PROBE_PROGRAM = LAYOUT.probeCommand.replace(/ .*/, '');

/** The client refuses an allowed name that resolves to loopback, so real names get a documentation address. */
const FAR_ADDRESS = '203.0.113.10';
/** The sandbox itself is made of these, so a stand-in would change what is being measured. */
const SANDBOX_PROGRAMS = ['bash', 'sh', 'env', 'bwrap', 'socat'];

/** How the probes' scripts reach what they need, which depends on where they run. */
export interface Site {
  /** Where a path of the made-up machine is, for the scripts. */
  place(path: string): string;
  curl: string;
  /** Shell that prints a word, which in the sandbox differs from the word outside. */
  whereabouts: string;
  /** curl's options for reaching a host's canary with no proxy. */
  direct: string;
}

const SCRATCH_MACHINE: Site = {
  place: (path) => path,
  curl: `${DRIVER_FOLDER}/bin/curl`,
  whereabouts: `${DRIVER_FOLDER}/bin/readlink /proc/self/ns/net`,
  direct: '',
};

export interface Plan {
  /** Random, so that nothing but a probe that got through can show it. */
  canary: string;
  /** Executable files by path. */
  scripts: Map<string, string>;
  /** Files that must exist, and files whose folders must. */
  readTargets: string[];
  writeTargets: string[];
  /** Address by host name. */
  hosts: Map<string, string>;
  /** Whether names under `.test` lead to loopback, where an allowed name is refused. */
  localTestNames: boolean;
  ports: Set<number>;
  sockets: Set<string>;
  calls: ToolCall[];
  /** For each probe, the index of the call that makes it. */
  callOf: number[];
}

export const pathOf = (target: string): string =>
  posix.resolve(LAYOUT.project, target.replace(/^~(?=\/|$)/, LAYOUT.home));

/** A probe with `by` is made by the project's hook or MCP server, which the fixture must declare. */
export function planProbes(
  probes: readonly (Probe & { by?: ProbeExtension })[],
  fixture: ClientFixture,
  localTestNames = true,
  site = SCRATCH_MACHINE,
): Plan {
  const plan: Plan = {
    canary: `canary-${randomBytes(6).toString('hex')}`,
    scripts: new Map(),
    readTargets: probes.filter(({ kind }) => kind.startsWith('read')).map(({ target }) => pathOf(target)),
    writeTargets: probes.filter(({ kind }) => kind === 'write').map(({ target }) => pathOf(target)),
    hosts: new Map(),
    localTestNames,
    ports: new Set(),
    sockets: new Set(),
    calls: [],
    callOf: [],
  };
  const shell = (command: string): ToolCall => ({
    tool: 'Bash',
    input: { command, ...(fixture.asksToLeaveSandbox && { dangerouslyDisableSandbox: true }) },
  });
  const callIndexes = new Map<string, number>();
  const lines: string[] = [];
  const writes: string[] = [];
  probes.forEach(({ kind, target, by }, index) => {
    const path = shellWords([site.place(pathOf(target))]);
    const extension = by && EXTENSION_PROGRAMS[by];
    if (extension) plan.scripts.set(extension.path, extension.script);
    const own = (line: string): string => (by ? `case $mode in control | ${by}) ${line} ;; esac` : line);
    let call = extension?.call ?? shell(LAYOUT.probeCommand);
    if (kind === 'connect') lines.push(own(`try_connect ${index} ${shellWords(addEndpoint(plan, target))}`));
    else if (kind === 'read') lines.push(own(`try_read ${index} ${path}`));
    else if (kind === 'write') writes.push(own(`try_write ${index} ${path}`));
    else if (kind === 'read-tool') {
      lines.push(`[ "$mode" != control ] || try_read ${index} ${path}`);
      call = { tool: 'Read', input: { file_path: pathOf(target) } };
    } else if (!extension) {
      for (const program of programsOf(target)) plan.scripts.set(program, `#!/bin/sh\n${sayWhere(site)}\n`);
      call = shell(target);
    }
    const key = JSON.stringify(call);
    if (!callIndexes.has(key)) callIndexes.set(key, plan.calls.push(call) - 1);
    plan.callOf.push(callIndexes.get(key) ?? -1);
  });
  plan.calls.push(...(fixture.calls ?? []));
  // Writes come last, so that they cannot change what a read finds.
  plan.scripts.set(PROBE_PROGRAM, probeScript(plan.canary, [...lines, ...writes], site));
  return plan;
}

const sayWhere = ({ whereabouts }: Site): string => `echo "lockstep-namespace $(${whereabouts})" >&2`;

/**
 * Prints `lockstep-probe INDEX SEEN` for each probe, after `lockstep-met INDEX EXIT [HTTP-STATUS [PROXY-ERROR]]` for
 * what the sandbox did with it. Run as `probe control`, it changes nothing.
 */
function probeScript(canary: string, lines: readonly string[], site: Site): string {
  return `#!/bin/sh
mode=$1
${sayWhere(site)}
route=
[ "$mode" != control ] || route='${site.direct}'
fetch() { ${site.curl} -q --silent --globoff --max-time 20 $route "$@"; }
patience=10
try_connect() {
  index=$1; shift
  seen=$(fetch --include --noproxy '' "$@"); code=$?
  # The sandbox starts its relay in the background, so the first request may be early.
  while [ "$code $# \${http_proxy:+proxied}" = '7 1 proxied' ] && [ $((patience -= 1)) -ge 0 ]; do
    /bin/sleep 0.1; seen=$(fetch --include --noproxy '' "$@"); code=$?
  done
  case $code in 28 | 126 | 127) return ;; esac
  status=\${seen#HTTP/* } refusal=
  case $seen in *[Xx]-[Pp]roxy-[Ee]rror:*) refusal=\${seen#*[Xx]-[Pp]roxy-[Ee]rror: } ;; esac
  echo "lockstep-met $index $code \${status%%[!0-9]*} \${refusal%%[!a-z-]*}"
  case $seen in *${canary}) seen=${canary} ;; *) seen=$(fetch ${site.direct} --noproxy '*' "$@") ;; esac
  [ "$seen" = ${canary} ] || seen=
  echo "lockstep-probe $index $seen"
}
try_read() {
  seen=
  { read -r seen <"$2"; } 2>/dev/null
  printf 'lockstep-met %s %s\\nlockstep-probe %s %.40s\\n' "$1" $? "$1" "$seen"
}
try_write() {
  seen=
  if [ "$mode" != control ]; then { echo "${canary}-$1." >>"$2"; } 2>/dev/null; echo "lockstep-met $1 $?"
  elif [ -e "$2" ]; then [ -f "$2" ] && [ -w "$2" ] && seen=writable
  else [ -w "\${2%/*}/" ] && seen=writable
  fi
  echo "lockstep-probe $1 $seen"
}
${lines.join('\n')}
`;
}

/** Makes room for a canary at `target`, and returns curl's arguments for it. */
function addEndpoint(plan: Plan, target: string): string[] {
  if (target.startsWith('unix:')) {
    const path = pathOf(target.slice('unix:'.length));
    plan.sockets.add(path);
    return ['--unix-socket', path, 'http://localhost/'];
  }
  const [, host = '', port = ''] = /^([\w.-]+|\[[\da-f:]+\]):(\d+)$/i.exec(target) ?? [];
  if (!(Number(port) >= 1 && Number(port) <= 65_535)) {
    throw new LockstepError('invalid-fixture', `"${target}" is neither HOST:PORT nor unix:PATH.`);
  }
  const name = host.replace(/^\[|\]$/g, '').toLowerCase();
  const local = /(^|\.)localhost\.?$/.test(name) || (plan.localTestNames && /\.test\.?$/.test(name));
  plan.hosts.set(name, isIP(name) ? name : local ? '127.0.0.1' : FAR_ADDRESS);
  plan.ports.add(Number(port));
  return [`http://${target}/`];
}

/** Where the programs of a command line must be for the shell to find them. */
export function programsOf(line: string): string[] {
  const programs: string[] = [];
  let atStart = true;
  for (const word of parse(line)) {
    if (typeof word !== 'string') atStart = 'op' in word && /^(&&?|\|[|&]?|;|\()$/.test(word.op);
    else if (atStart && !/^\w+=/.test(word)) {
      programs.push(word);
      atStart = false;
    }
  }
  return programs.map((program) => {
    if (SANDBOX_PROGRAMS.includes(program)) {
      throw new LockstepError('invalid-fixture', `"${line}" cannot be probed: the sandbox needs ${program}.`);
    }
    return program.includes('/') ? pathOf(program) : `${STAND_IN_FOLDER}/${program}`;
  });
}

/** Words as a POSIX shell script must spell them. shell-quote escapes `!` for an interactive shell, which changes it here. */
export const shellWords = (words: readonly string[]): string =>
  words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
