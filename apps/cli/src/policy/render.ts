import { explainAddition } from '@lockstep/policy';
import {
  DEFAULT_TARGET,
  optionalTargetsOf,
  TARGET_TITLES,
  type TargetName,
  type ExtensionRules,
  type PolicyContent,
} from '@lockstep/model';
import { lineOf } from '@lockstep/settings';
import { renderMobileconfig, renderPlist, renderReg, SANDBOX_TARGETS, TARGETS } from '@lockstep/targets';
import { answer, count, plain, style } from '@lockstep/terminal';
import { Option, type Command } from 'commander';
import { contentOf } from '../policy-files/compile.js';

type Renderer = (content: PolicyContent) => string;

/** Claude Code's settings as an operating system's own policy. */
const OS_POLICIES = { mobileconfig: renderMobileconfig, plist: renderPlist, reg: renderReg };

/** Each gives the exact text of its file. */
const RENDERERS = new Map<string, Renderer>([
  ...Object.entries({ ...TARGETS, ...SANDBOX_TARGETS }).map(([name, target]): [string, Renderer] => [
    name,
    (content) => target.render(content),
  ]),
  ...Object.entries(OS_POLICIES),
]);

const SHADOWS =
  "warning: On a device with this file's settings, Claude Code ignores the file that lockstep-agent installs, so later revisions and exceptions do not take effect. Use it only where the agent does not run.\n";
const omits = (name: TargetName): string =>
  `warning: This file does not lock ${TARGET_TITLES[name]}, which the policy targets. Deliver "--target ${name}" too.\n`;
const CONFINES_NOTHING =
  "warning: The policy confines extensions, and this file alone does not: lockstep-agent installs the launcher that does. Where the agent does not run, nothing confines the hooks and MCP servers that the file allows, and WebFetch is not held to the policy's hosts.\n";

interface Options {
  target: string;
  explain?: boolean;
  name?: string;
}

export function addRenderCommand(policy: Command): void {
  policy
    .command('render')
    .description('print the file that devices would install; needs no server')
    .argument('<file>', 'a policy file')
    .addOption(
      new Option('--target <target>', 'what to render it for')
        .choices([...RENDERERS.keys()])
        .default(DEFAULT_TARGET),
    )
    .option(
      '--explain',
      'instead of the file, show each key that hardening adds and why, and what becomes of extensions',
    )
    .option('--name <name>', "the name of a bare settings file (default: the file's own)")
    .action((file: string, { target, explain, name }: Options, command: Command) => {
      const content = contentOf(file, name, 'rendered');
      if (!explain && target in OS_POLICIES)
        process.stderr.write(SHADOWS + optionalTargetsOf(content).map(omits).join(''));
      if (!explain && content.extensions?.confine && (target === DEFAULT_TARGET || target in OS_POLICIES))
        process.stderr.write(CONFINES_NOTHING);
      if (!explain) return void process.stdout.write(RENDERERS.get(target)?.(content) ?? '');
      const additions = content.additions.map((addition) => ({
        ...addition,
        why: explainAddition(addition),
      }));
      const { hardening, extensions = { confine: false } } = content;
      answer(
        command,
        { name: content.name, hardening, additions, extensions },
        () => `${explanation(content)}\n\n${extensionsExplanation(extensions)}`,
      );
    });
}

function explanation({ name, hardening, additions }: PolicyContent): string {
  const show = (value: unknown): string => plain(JSON.stringify(value));
  const lines = additions.flatMap((addition) => {
    const { op, path, value, rule, cause } = addition;
    return [
      '',
      style.bold(`${plain(path.join('.'))} ${op === 'set' ? '=' : '+='} ${show(value)}`),
      `  ${explainAddition(addition)}`,
      style.dim(`  Rule ${rule}, for ${cause.key}: ${show(cause.value)}`),
    ];
  });
  return [`Hardening "${hardening}" adds ${count(additions.length, 'value')} to ${name}.`, ...lines].join(
    '\n',
  );
}

function extensionsExplanation({
  confine,
  mcpServers = [],
  unconfined = [],
  webFetch = [],
}: ExtensionRules): string {
  const entry = (title: string, ...lines: string[]): string =>
    [style.bold(plain(title)), ...lines.map((line) => `  ${plain(line)}`)].join('\n');
  if (!confine) {
    return entry(
      'Extensions are not confined.',
      "Users' and projects' hooks and MCP servers run outside the sandbox, and each one that a scan finds breaks a lock.",
      'To confine them, turn the sandbox on and set extensions.confine to true.',
    );
  }
  return [
    entry(
      'extensions.confine = true',
      "Users' and projects' hooks, status lines and stdio MCP servers run in the sandbox, under this policy.",
      "Under the domain lock, WebFetch is held to the policy's hosts too.",
      'The agent adds the launcher that does this when it installs the policy, so the rendered file does not name it.',
    ),
    ...mcpServers.map(({ command, allowedDomains }) =>
      entry(
        `extensions.mcpServers += ${lineOf(command)}`,
        `The server with exactly this command line also reaches ${allowedDomains.join(', ') || 'no more hosts'}.`,
      ),
    ),
    ...unconfined.map((command) =>
      entry(
        `extensions.unconfined += ${lineOf(command)}`,
        'Exactly this command line runs outside the sandbox.',
      ),
    ),
    ...webFetch.map((host) =>
      entry(
        `extensions.webFetch += ${host}`,
        host === '*'
          ? "WebFetch is left to the client's prompts."
          : 'WebFetch also reaches it. Commands do not.',
      ),
    ),
  ].join('\n\n');
}
