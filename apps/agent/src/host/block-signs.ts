// What tools print when the sandbox stops them. A sign is only a suspicion, since any command can print anything: it
// is checked against the rules before a word is said. Of the output it keeps no more than a port or a path.
import * as z from 'zod';

/** How much of the end of a failed command's output is looked at. */
export const TAIL_BYTES = 64 * 1024;

export const signSchema = z.object({
  kind: z.enum([
    'docker',
    'database',
    'manager',
    'socket',
    'ssh',
    'gpg',
    'ssh-signing',
    'worktree',
    'write',
    'read',
    'port',
  ]),
  path: z.string().max(1000).optional(),
  port: z.int().min(1).max(65_535).optional(),
});
export type Sign = z.infer<typeof signSchema>;

const NOT_PERMITTED = '[Oo]peration not permitted';
const LOOPBACK = String.raw`(localhost|127\.0\.0\.1|::1)`;
const IS_LOOPBACK = new RegExp(`^${LOOPBACK}$`);
const NOT_THERE = '[Nn]o such file or directory|[Pp]ermission denied';

/** Each matches one line, and means the same to JavaScript as to `grep -E`. */
const LINES = {
  socket: [
    `(dial|listen) unix .*${NOT_PERMITTED}`,
    'permission denied while trying to connect to the [Dd]ocker .* at unix:',
    `(could not create socket|connect to Redis at /.*|connecting to agent|socket[(]1, .*): ${NOT_PERMITTED}`,
    "Can't create UNIX socket [(]1[)]",
    '(connect|listen) EPERM.* /',
    String.raw`^ +_socket\.socket\.__init__[(]`,
  ].join('|'),
  ssh: 'Could not read from remote repository',
  signing: "gpg failed to sign the data|gpg: signing failed|Couldn't (load public key|get agent socket)",
  write: '[Rr]ead-only file system',
  // What policies deny lies in hidden folders and files. Any other missing file must not cost a start of Node.
  read: String.raw`/\.[A-Za-z].*(${NOT_THERE})|(${NOT_THERE}).*/\.[A-Za-z]`,
  port: [
    `(ECONNREFUSED|Failed to connect to) ${LOOPBACK}`,
    `${LOOPBACK}.*([Cc]onnection refused|[(]111[)])`,
  ].join('|'),
};

/** Output with no such line has no sign, so a shell can rule one out without starting Node. */
export const ANY_SIGN = Object.values(LINES).join('|');

/** What ssh says when it has no key, no known host or no route; or, in git's trace, that git started it. */
const BY_SSH =
  /Host key verification failed|Permission denied \([\w,-]*publickey|kex_exchange_identification|closed by UNKNOWN port|^ssh: (connect to host|Could not resolve)|^child_start\S* '?\S*ssh\b/m;
const CHANGES_FOLDER = /(^|[\s;&|('"])((cd|pushd)\s|(git|make|tar) -C)/;
const WARNING = /^\W*(npm )?warn/i;
const MOST_OF_A_KIND = 4;

/** @param command What was run, for the tools whose errors do not say what they tried. */
export function signsIn(output: string, command: string): Sign[] {
  const all = output.split(/[\r\n]+/).map((line) => line.slice(0, 1000));
  const lines = (kind: keyof typeof LINES): string[] => {
    const pattern = new RegExp(LINES[kind]);
    return [...new Set(all.filter((line) => pattern.test(line)))].slice(-MOST_OF_A_KIND);
  };
  // curl reports a socket that it could not make as a refused port.
  const curlsSocket =
    lines('port').some((line) => line.startsWith('curl:')) && /--unix-socket[\s=]+\S+/.exec(command);
  const isPython = (line: string): boolean => line.includes('_socket.socket');
  const sockets = [...lines('socket'), ...(curlsSocket || [])].filter(
    (line) => !isPython(line) || output.includes('[Errno 1] Operation not permitted'),
  );
  const [signing] = /cannot run \S+: No such file/.test(output) ? [] : lines('signing');
  const isSsh = lines('ssh').length > 0 && BY_SSH.test(output);
  const signs: Sign[] = [
    ...sockets.slice(-1).map((line) => socketSign(isPython(line) ? output : line)),
    ...(isSsh ? [{ kind: 'ssh' } as const] : []),
    ...(signing ? [signingSign(signing)] : []),
    // A tool that goes on to fail at signing or SSH first complains of the files that it keeps for those.
    ...(signing ? [] : lines('write').flatMap((line) => writeSign(line, all, CHANGES_FOLDER.test(command)))),
    ...(curlsSocket ? [] : lines('port').flatMap(portSign)),
  ];
  // Many tools mention a login file that they could not read, and then fail for another cause.
  return signs.length > 0 ? signs : lines('read').flatMap(readSign);
}

function socketSign(text: string): Sign {
  if (/docker|podman/i.test(text)) return { kind: 'docker' };
  if (/\.s\.PGSQL|Redis|UNIX socket|mysql|mongodb/.test(text)) return { kind: 'database' };
  return { kind: /multiprocessing\/(managers|forkserver|connection)\.py/.test(text) ? 'manager' : 'socket' };
}

function signingSign(line: string): Sign {
  if (line.includes('gpg')) return { kind: 'gpg' };
  return { kind: 'ssh-signing', path: /public key (.+): /.exec(line)?.[1] };
}

/** @param hasMoved Whether the command changes its folder, so that nobody knows where a relative path starts. */
function writeSign(line: string, all: readonly string[], hasMoved: boolean): Sign[] {
  if (WARNING.test(line)) return [];
  const quotedIn = (text: string): string | undefined =>
    [...text.matchAll(/(?<!\w)['"‘`]([^'"’`]+)['"’`]/g)].at(-1)?.[1];
  const at = all.lastIndexOf(line);
  const path =
    quotedIn(line) ??
    /ead-only file system: (.+)$/.exec(line)?.[1] ??
    /(?:^|\s)([/.][^:]*?|\S*\/\S*?):? \(?[Rr]ead-only file system/.exec(line)?.[1] ??
    // Some tools give the cause on a line of its own.
    quotedIn(all.slice(Math.max(0, at - 2), at).join(' '));
  const isWorktree =
    /could not create (leading )?director/.test(line) &&
    all.some((each) => /^(Preparing|cmd_name) worktree/.test(each));
  if (path === undefined) return [];
  if (isWorktree) return [{ kind: 'worktree', path }];
  return [hasMoved && !path.startsWith('/') ? { kind: 'write' } : { kind: 'write', path }];
}

function readSign(line: string): Sign[] {
  if (WARNING.test(line)) return [];
  const path = /(?:^|[\s'"‘`])((?:\/[\w.@+-]+)*\/\.[A-Za-z][\w./@+-]*)/.exec(line)?.[1];
  return path === undefined ? [] : [{ kind: 'read', path }];
}

function portSign(line: string): Sign[] {
  const port = Number(
    new RegExp(String.raw`${LOOPBACK}(?:[\]|]?:|.{0,20}?\bport[ =])(\d{1,5})\b`).exec(line)?.[2],
  );
  return isPort(port) ? [{ kind: 'port', port }] : [];
}

function isPort(port: number): boolean {
  return Number.isInteger(port) && port >= 1 && port <= 65_535;
}

/** psql's errors cannot be read back from a terminal, but its exit code 2 says that it has no connection. */
export function signsOfPsql(
  [program = '', ...args]: readonly string[],
  env: NodeJS.ProcessEnv,
  code: number,
): Sign[] {
  const endpoint = code === 2 && /(^|\/)psql$/.test(program) ? psqlEndpoint(args, env) : null;
  return endpoint && IS_LOOPBACK.test(endpoint.host) && isPort(endpoint.port)
    ? [{ kind: 'port', port: endpoint.port }]
    : [];
}

/** Where psql connects; a socket's host starts with a slash. Null if a service or a connection string decides. */
export function psqlEndpoint(
  args: readonly string[],
  env: NodeJS.ProcessEnv,
): { host: string; port: number } | null {
  if (
    env.PGSERVICE ||
    env.PGHOSTADDR ||
    args.some((word) => /(?<!--)(host|hostaddr|port|service) *=/.test(word))
  )
    return null;
  const option = (short: string, long: string): string | undefined => {
    const flag = new RegExp(`^(${short}|${long}=?)`);
    const at = args.findLastIndex((word) => flag.test(word));
    return at < 0 ? undefined : args[at]?.replace(flag, '') || args[at + 1];
  };
  const address = args.find((word) => word.includes('://'));
  if (address !== undefined && !URL.canParse(address)) return null;
  const url = address === undefined ? undefined : new URL(address);
  return {
    host: url?.hostname || option('-h', '--host') || env.PGHOST || '/',
    port: Number(url?.port || option('-p', '--port') || env.PGPORT || 5432),
  };
}
