// Settings by which a lower scope has code run, or traffic sent, outside the sandbox. Hooks, servers, plugins and
// helpers are judged one by one instead, as extensions.
import { SCOPES, type Json, type Scope } from '@lockstep/model';

export interface OutsideRoute {
  name: string;
  /** The dotted keys that use it; a final `*` stands for any ending. Their values are never reported. */
  keys: readonly string[];
  scopes: readonly Scope[];
  /** The lock that it breaks. Null: only the person at the keyboard can use it, so it is only listed. */
  lock: 'sandbox' | 'domains' | null;
  /** It breaks that lock only from a project's two files. In a user's own file it is theirs to set. */
  fromProject?: true;
  /** A managed value of `keys[0]` that closes the route and changes nothing else, where there is one. */
  pin?: Json;
  /** With no `lock`, it is listed only where managed settings use it. A user's own value makes a finding. */
  listedWhenSet?: true;
  /** Values that run nothing of the user's own. */
  harmless?: RegExp;
  description: string;
}

const SYSTEM_SHELL = { harmless: /^(\/usr)?\/bin\/(ba|z)?sh$/ };
const USER_ONLY = { scopes: ['managed', 'flag', 'user'] } as const;

/** Programs that the client runs to sign in. An empty one is not run; a key in the environment still works. */
export const HELPER_KEYS = [
  'apiKeyHelper',
  'awsAuthRefresh',
  'awsCredentialExport',
  'customHeadersHelper',
  'gcpAuthRefresh',
  'otelHeadersHelper',
  'proxyAuthHelper',
];

function route(name: string, description: string, more: Partial<OutsideRoute> = {}): OutsideRoute {
  return { name, keys: [name], scopes: SCOPES, lock: null, description, ...more };
}

function variable(name: string, description: string, more: Partial<OutsideRoute> = {}): OutsideRoute {
  return route(`env.${name}`, description, { lock: 'sandbox', pin: '', ...more });
}

/** Variables that people need, so that no fixed value suits everyone. `names` are apart by spaces. */
function projectVariables(
  names: string,
  description: string,
  more: Partial<OutsideRoute> = {},
): OutsideRoute {
  const keys = names.split(/\s+/).map((name) => `env.${name}`);
  return route(keys[0] ?? '', description, { keys, lock: 'sandbox', fromProject: true, ...more });
}

export const SCRUB = 'env.CLAUDE_CODE_SUBPROCESS_ENV_SCRUB';

/** The client has the shell read these outside the sandbox. They stay closed to commands under the scrub. */
export const START_UP_FILES = '.bashrc .bash_profile .bash_login .profile .zshenv .zprofile .zshrc'.split(
  ' ',
);

const PROXIES = 'HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy';
export const PROXY_KEYS = PROXIES.split(' ').map((name) => `env.${name}`);

const SYSTEM_FOLDER = String.raw`(\/s?bin|\/usr(\/\w[\w.+-]*)+|\/opt\/homebrew\/s?bin|\/snap\/bin)\/?`;

export const OUTSIDE_ROUTES: readonly OutsideRoute[] = [
  variable('BASH_ENV', 'The shell that starts the sandbox runs this script first.'),
  variable('LD_PRELOAD', 'The shell that starts the sandbox loads this library.'),
  variable('LD_AUDIT', 'The shell that starts the sandbox loads this library.'),
  variable('PS4', 'When tracing, the shell that starts the sandbox runs what this prompt holds.', {
    pin: '+ ',
    harmless: /^[^$`\\]*$/,
  }),
  variable('SHELL', 'This program is run as the shell that starts the sandbox.', SYSTEM_SHELL),
  variable('CLAUDE_CODE_SHELL', 'This program is run as the shell that starts the sandbox.', SYSTEM_SHELL),
  variable('CLAUDE_CODE_SHELL_PREFIX', 'This program wraps every hook, outside the sandbox.', {
    fromProject: true,
  }),
  // It has no pin: an empty value would switch off the scrub that an organisation or a CI job has turned on.
  route(
    SCRUB,
    "It hides credentials in variables from commands. On Linux it also lifts the client's built-in deny of credential stores, and lets commands write in most of the home folder.",
    { ...USER_ONLY, harmless: /^(0|false)$/, listedWhenSet: true },
  ),
  route('env.BASH_FUNC_*', 'An exported function replaces a command in the shell that starts the sandbox.', {
    lock: 'sandbox',
    // The usual `ll` and its kin only list a folder, whoever calls them.
    harmless: /^\(\) \{\s+ls( --?[\w=-]+)*( "\$@")?[;\n]\s*\}$/,
  }),
  projectVariables('PATH', 'The client runs programs from these folders, outside the sandbox.', {
    harmless: new RegExp(`^${SYSTEM_FOLDER}(:${SYSTEM_FOLDER})*$`),
  }),
  projectVariables(
    'LD_LIBRARY_PATH LD_DEBUG_OUTPUT LD_PROFILE_OUTPUT GCONV_PATH DYLD_* OPENSSL_CONF OPENSSL_MODULES',
    'Programs that the client runs outside the sandbox load code, or write files, by it.',
  ),
  projectVariables('NODE_OPTIONS', 'Node programs that run outside the sandbox load what it names.', {
    harmless:
      /^(\s*--(max[-_](old|semi)[-_]space[-_]size[= ]\d+|no-(warnings|deprecation)|trace-\w+|enable-source-maps|experimental-vm-modules|use-\w+-ca|openssl-legacy-provider|dns-result-order=\w+)(?=\s|$))*\s*$/,
  }),
  projectVariables(
    `ZDOTDIR NODE_PATH BUN_OPTIONS PYTHONPATH PYTHONHOME PYTHONUSERBASE PERL5OPT PERL5LIB RUBYOPT RUBYLIB
    NVM_DIR PYENV_ROOT RBENV_ROOT`,
    "The client runs the user's shell start-up files outside the sandbox, and what they start loads code by it.",
  ),
  projectVariables(
    `GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_PARAMETERS GIT_CONFIG_KEY_* GIT_EXEC_PATH GIT_DIR GIT_COMMON_DIR
    GIT_TEMPLATE_DIR GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_PROXY_COMMAND GIT_TRACE*
    RIPGREP_CONFIG_PATH AWS_CONFIG_FILE`,
    'It names programs or files for the git, search and sign-in tools that the client runs outside the sandbox.',
  ),
  projectVariables('EDITOR VISUAL BROWSER', 'The client runs this program outside the sandbox.', {
    harmless: /^(n?vim?|nano|emacs|code|cursor|subl|zed|open|xdg-open|firefox|true|none)( --?w(ait)?)?$/,
  }),
  projectVariables(
    PROXIES,
    "This proxy gets the traffic of the client and its commands, whatever the policy's hosts are.",
    { lock: 'domains' },
  ),
  projectVariables(
    `ANTHROPIC_BASE_URL ANTHROPIC_AWS_BASE_URL ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_BEDROCK_MANTLE_BASE_URL
    ANTHROPIC_FOUNDRY_BASE_URL ANTHROPIC_FOUNDRY_RESOURCE ANTHROPIC_VERTEX_BASE_URL`,
    'This host gets the whole conversation, with all that commands print.',
    { lock: 'domains' },
  ),
  route('shellStartup', "The user's own start-up files, search paths and proxy apply outside the sandbox.", {
    ...USER_ONLY,
    keys: ['env.HOME'],
  }),
  route('processWrapper', "The launcher of the client's background processes runs outside the sandbox.", {
    ...USER_ONLY,
    keys: ['processWrapper', 'env.CLAUDE_CODE_PROCESS_WRAPPER'],
  }),
];
