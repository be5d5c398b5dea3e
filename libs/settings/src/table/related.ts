import * as z from 'zod';
import { BOOLEAN, MANAGED_ONLY, TEXT, listOf, mapOf, oneOf, setting, valueOf } from './setting.js';

const RULES = listOf(z.string(), 'permission rules', 'permissionRule');
const managed = { scopes: MANAGED_ONLY };

/** Keys outside `sandbox` that feed it, choose the policy in force, or govern what runs beside it. */
export const RELATED_SETTINGS = [
  setting('permissions.allow', RULES, 'adding', 'Edit() rules open paths and WebFetch() rules open hosts.'),
  setting('permissions.deny', RULES, 'removing', 'Read(), Edit() and WebFetch() rules bind commands too.'),
  setting(
    'permissions.additionalDirectories',
    listOf(z.string(), 'paths', 'writePath'),
    'adding',
    'More working folders, readable and writable.',
    { lock: 'readPaths' },
  ),
  setting(
    'permissions.defaultMode',
    oneOf('default', 'manual', 'acceptEdits', 'auto', 'bypassPermissions', 'dontAsk', 'plan'),
    'changing',
    '"bypassPermissions" answers yes to every prompt.',
  ),
  setting('permissions.disableBypassPermissionsMode', oneOf('disable'), 'removing', 'Forbids bypass mode.'),
  setting(
    'permissions.blockReadsOutsideWorkingDirectories',
    BOOLEAN,
    'false',
    'Keeps reads to the working folders.',
  ),
  setting(
    'env',
    mapOf(z.union([z.string(), z.number(), z.boolean()]), 'names to text'),
    'changing',
    'Environment variables of the client and all that it starts.',
  ),
  setting('allowManagedPermissionRulesOnly', BOOLEAN, 'false', 'Only managed rules permit tools.', managed),
  setting('allowManagedHooksOnly', BOOLEAN, 'false', 'Only managed hooks run.', managed),
  setting('allowManagedMcpServersOnly', BOOLEAN, 'false', 'Only the managed MCP allowlist counts.', managed),
  setting('allowedMcpServers', listOf(z.looseObject({}), 'objects'), 'adding', 'MCP servers that may run.', {
    lockedBy: 'allowManagedMcpServersOnly',
  }),
  setting('disableAllHooks', BOOLEAN, 'false', 'No hook or status line runs.'),
  setting(
    'managedSourcesBehavior',
    oneOf('first-wins', 'merge'),
    'changing',
    'In the highest managed source, "merge" keeps the lower ones in force.',
    { ...managed, since: '2.1.242', default: 'first-wins' },
  ),
  setting('wslInheritsWindowsSettings', BOOLEAN, 'changing', 'WSL obeys the Windows policy first.', managed),
  setting(
    'policyHelper',
    valueOf(z.looseObject({ path: z.string() }), 'an object with a path'),
    'changing',
    'A program whose output replaces the managed settings.',
    managed,
  ),
  setting('requiredMinimumVersion', TEXT, 'removing', 'Older clients refuse to start.', {
    ...managed,
    since: '2.1.163',
  }),
  setting('requiredMaximumVersion', TEXT, 'removing', 'Newer clients refuse to start.', managed),
];
