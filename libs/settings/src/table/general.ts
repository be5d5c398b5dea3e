import * as z from 'zod';
import { platformSchema } from '@lockstep/model';
import {
  BOOLEAN,
  LINUX,
  listOf,
  MACOS,
  MANAGED_ONLY,
  mapOf,
  NOT_PROJECT,
  oneOf,
  setting,
  strings,
  TEXT,
  valueOf,
} from './setting.js';

/** The keys directly under `sandbox`. */
export const GENERAL = [
  setting('sandbox.enabled', BOOLEAN, 'false', 'Runs shell commands in the sandbox.', {
    lock: 'sandbox',
    default: false,
  }),
  setting(
    'sandbox.failIfUnavailable',
    BOOLEAN,
    'false',
    'Stops the client when the sandbox cannot start, instead of going on without it.',
    { lock: 'failIfUnavailable', default: false },
  ),
  setting(
    'sandbox.enabledPlatforms',
    listOf(platformSchema, 'platforms (macos, linux, wsl, windows)'),
    'removing',
    'Switches the sandbox off, silently, on every platform that is not listed.',
    { scopes: MANAGED_ONLY, lock: 'sandbox' },
  ),
  setting(
    'sandbox.allowUnsandboxedCommands',
    BOOLEAN,
    'true',
    'Lets a command be retried outside the sandbox, after a prompt or in bypass mode.',
    { lock: 'sandbox', default: true },
  ),
  setting('sandbox.autoAllowBashIfSandboxed', BOOLEAN, 'true', 'Skips the prompt for sandboxed commands.', {
    default: false,
  }),
  setting(
    'sandbox.excludedCommands',
    listOf(z.string(), 'command patterns', 'command'),
    'adding',
    'Commands that run outside the sandbox.',
    { lock: 'sandbox', lockedBy: 'sandbox.allowManagedExcludedCommandsOnly' },
  ),
  setting(
    'sandbox.allowManagedExcludedCommandsOnly',
    BOOLEAN,
    'false',
    'Only managed settings may exclude commands.',
    { scopes: MANAGED_ONLY, lock: 'sandbox', default: false },
  ),
  setting(
    'sandbox.ignoreViolations',
    mapOf(strings, 'command patterns to lists of paths'),
    'never',
    'Denials that go unreported. They are still denied.',
  ),
  setting(
    'sandbox.enableWeakerNestedSandbox',
    BOOLEAN,
    'true',
    "Leaves the host's /proc visible, for containers that cannot mount their own.",
    { platforms: LINUX, default: false },
  ),
  setting(
    'sandbox.enableWeakerNetworkIsolation',
    BOOLEAN,
    'true',
    "Opens the system's certificate service, through which data can leave.",
    { platforms: MACOS, lock: 'domains', default: false },
  ),
  setting(
    'sandbox.allowAppleEvents',
    BOOLEAN,
    'true',
    'Lets commands start and script applications, which are not sandboxed.',
    { scopes: NOT_PROJECT, platforms: MACOS, lock: 'sandbox', default: false },
  ),
  setting(
    'sandbox.allowNestedUserNamespaces',
    BOOLEAN,
    'true',
    'Lets commands make user namespaces, and so get round denied paths in writable folders.',
    { scopes: NOT_PROJECT, platforms: LINUX, lock: 'sandbox', default: false },
  ),
  setting(
    'sandbox.allowNewRepositories',
    BOOLEAN,
    'true',
    'Lets commands create git repositories, at some cost to the protection of hooks.',
    { scopes: NOT_PROJECT, platforms: MACOS, default: false },
  ),
  setting('sandbox.limits', oneOf('all', 'network'), 'changing', '"network" leaves most files open.', {
    scopes: NOT_PROJECT,
    platforms: MACOS,
    default: 'all',
  }),
  setting(
    'sandbox.ripgrep',
    valueOf(z.object({ command: z.string(), args: strings.optional() }), 'an object with command and args'),
    'changing',
    'The search program that the client runs, outside the sandbox, to find files to protect.',
    { scopes: NOT_PROJECT },
  ),
  setting('sandbox.bwrapPath', TEXT, 'changing', 'The bubblewrap program to use.', {
    scopes: MANAGED_ONLY,
    platforms: LINUX,
    lock: 'sandbox',
  }),
  setting('sandbox.socatPath', TEXT, 'changing', 'The socat program to use.', {
    scopes: MANAGED_ONLY,
    platforms: LINUX,
    lock: 'sandbox',
  }),
];
