import * as z from 'zod';
import {
  BLOCK_WRITES,
  BOOLEAN,
  MANAGED_ONLY,
  SANDBOX,
  TEXT,
  listOf,
  mapOf,
  oneOf,
  setting,
  valueOf,
} from './setting.js';

const RULES = listOf(z.string(), 'permission rules', 'permissionRule');
const managed = { scopes: MANAGED_ONLY };

/** Keys outside `sandbox` that feed it, choose the policy in force, or govern what runs beside it. */
export const RELATED_SETTINGS = [
  setting('permissions.allow', RULES, 'adding', 'Edit() rules open paths and WebFetch() rules open hosts.', {
    wrongType: 'skips-file',
  }),
  setting('permissions.deny', RULES, 'removing', 'Read(), Edit() and WebFetch() rules bind commands too.', {
    wrongType: 'skips-file',
  }),
  setting(
    'permissions.additionalDirectories',
    listOf(z.string(), 'paths', 'writePath'),
    'adding',
    'More working folders, readable and writable.',
    { lock: 'readPaths', wrongType: 'skips-file' },
  ),
  setting(
    'permissions.defaultMode',
    oneOf('default', 'manual', 'acceptEdits', 'auto', 'bypassPermissions', 'dontAsk', 'plan'),
    'changing',
    '"bypassPermissions" answers yes to every prompt.',
    { takenFrom: 'top' },
  ),
  setting('permissions.disableBypassPermissionsMode', oneOf('disable'), 'removing', 'Forbids bypass mode.', {
    failsClosed: ['group'],
    scale: ['disable', undefined],
  }),
  setting(
    'permissions.blockReadsOutsideWorkingDirectories',
    BOOLEAN,
    'false',
    'Keeps reads to the working folders.',
    { failsClosed: ['group'] },
  ),
  setting(
    BLOCK_WRITES,
    BOOLEAN,
    'false',
    "Keeps the file tools' writes to the working folders, in every mode.",
    {
      since: '2.1.314',
      pin: {
        order: 17,
        rule: 'keep-file-tools-inside',
        value: true,
        cause: SANDBOX,
        otherwise:
          "a user's or a repository's allow rule lets the file tools write programs that run outside the sandbox",
      },
    },
  ),
  setting(
    'env',
    mapOf(z.union([z.string(), z.number(), z.boolean()]), 'names to text'),
    'changing',
    'Environment variables of the client and all that it starts.',
    { wrongType: 'own-rules' },
  ),
  setting('allowManagedPermissionRulesOnly', BOOLEAN, 'false', 'Only managed rules permit tools.', {
    ...managed,
    pin: {
      order: 16,
      rule: 'lock-permission-rules',
      value: true,
      cause: 'strict',
      otherwise: "users' own rules let tools act without a prompt",
    },
  }),
  setting('allowManagedHooksOnly', BOOLEAN, 'false', 'Only managed hooks run.', {
    ...managed,
    pin: {
      order: 12,
      rule: 'lock-hooks',
      value: true,
      cause: 'strict',
      otherwise: "users' and projects' hooks run, and those with args do so outside the sandbox",
    },
  }),
  setting('allowManagedMcpServersOnly', BOOLEAN, 'false', 'Only the managed MCP allowlist counts.', {
    ...managed,
    takenFrom: 'strictest',
    pin: {
      order: 13,
      rule: 'lock-mcp-servers',
      value: true,
      cause: 'strict',
      otherwise: 'users can allow MCP servers of their own, remote ones on any host included',
    },
  }),
  setting('allowedMcpServers', listOf(z.looseObject({}), 'objects'), 'adding', 'MCP servers that may run.', {
    lockedBy: 'allowManagedMcpServersOnly',
    secret: true,
    pin: {
      order: 14,
      rule: 'list-mcp-servers',
      value: [],
      cause: 'strict',
      otherwise: 'there is no list of MCP servers, so every one is allowed',
      anyValue: true,
    },
  }),
  setting('disableAllHooks', BOOLEAN, 'false', 'No hook or status line runs.'),
  setting(
    'managedSourcesBehavior',
    oneOf('first-wins', 'merge'),
    'changing',
    'In the highest managed source, "merge" keeps the lower ones in force.',
    { ...managed, since: '2.1.242', default: 'first-wins' },
  ),
  setting(
    'parentSettingsBehavior',
    oneOf('first-wins', 'merge'),
    'changing',
    '"merge" lets a program that starts the client add restrictions, and allow rules to any list that is not locked.',
    { ...managed, takenFrom: 'top', scale: ['first-wins', undefined, 'merge'] },
  ),
  setting('wslInheritsWindowsSettings', BOOLEAN, 'changing', 'WSL obeys the Windows policy first.', managed),
  setting(
    'policyHelper',
    valueOf(z.looseObject({ path: z.string() }), 'an object with a path'),
    'changing',
    'A program whose output replaces the managed settings.',
    { ...managed, runsCode: true, secret: true, takenFrom: 'top' },
  ),
  setting('requiredMinimumVersion', TEXT, 'removing', 'Older clients refuse to start.', {
    ...managed,
    since: '2.1.163',
  }),
  setting('requiredMaximumVersion', TEXT, 'removing', 'Newer clients refuse to start.', managed),
];
