// Switches that do nothing, or less than they seem to, without another.
import { error, note, warning, type JsonObject, type Remark } from '@lockstep/model';
import {
  compareVersions,
  DOMAIN_LOCK,
  entriesIn,
  isOn,
  OLDEST_MODELLED_CLIENT,
  READ_LOCK,
  SANDBOX,
  SANDBOX_SETTINGS,
  settingAt,
} from '@lockstep/settings';

const FAIL = 'sandbox.failIfUnavailable';
const PLATFORMS = 'sandbox.enabledPlatforms';

export function* checkLocks(settings: JsonObject): Generator<Remark> {
  const has = (key: string): boolean => entriesIn(settings, key).length > 0;
  if (isOn(settings, SANDBOX)) yield* checkAvailability(settings);
  else {
    const idle = [DOMAIN_LOCK, READ_LOCK, FAIL].filter((key) => isOn(settings, key));
    const fix = 'Set sandbox.enabled to true.';
    for (const key of idle) {
      yield warning(
        'lock-without-sandbox',
        key.split('.'),
        `${key} does nothing without sandbox.enabled: true.`,
        fix,
      );
    }
    if (idle.length === 0)
      yield warning('sandbox-off', SANDBOX.split('.'), 'The policy does not turn the sandbox on.', fix);
  }
  for (const [list, lock, code, message] of [
    [
      'sandbox.network.allowedDomains',
      DOMAIN_LOCK,
      'domains-not-locked',
      'Users can add their own domains to this list.',
    ],
    [
      'sandbox.filesystem.denyRead',
      READ_LOCK,
      'read-paths-not-locked',
      'Users can reopen these paths with their own allowRead.',
    ],
  ] as const) {
    if (has(list) && !isOn(settings, lock))
      yield warning(code, list.split('.'), message, `Set ${lock} to true.`);
  }
  for (const { key, path, holds, lockedBy, description } of SANDBOX_SETTINGS) {
    const bypass = lockedBy === DOMAIN_LOCK && holds === undefined && settingAt(settings, key) !== undefined;
    if (bypass) yield warning('bypasses-domains', path, `${key}: ${description}`);
  }
  yield* checkVersions(settings);
}

function* checkAvailability(settings: JsonObject): Generator<Remark> {
  const listed = entriesIn(settings, PLATFORMS).map(({ text }) => text);
  const omitted = ['macos', 'linux', 'wsl'].filter(
    (platform) => listed.length > 0 && !listed.includes(platform),
  );
  if (omitted.length > 0) {
    const message = `On ${omitted.join(' and ')}, commands run unsandboxed with no warning, and devices are exempt.`;
    yield warning(
      'platform-exempt',
      PLATFORMS.split('.'),
      message,
      'List every platform that has a sandbox.',
    );
  }
  if ((settingAt(settings, FAIL) ?? false) === false) {
    const message = 'Where the sandbox cannot start, the client warns and runs commands without it.';
    yield note('fails-open', FAIL.split('.'), message, `Set ${FAIL} to true.`);
  } else if (settingAt(settings, PLATFORMS) === undefined || listed.includes('windows')) {
    const message = 'Native Windows has no sandbox, so the client refuses to start there.';
    yield note(
      'windows-refuses',
      (listed.length > 0 ? PLATFORMS : FAIL).split('.'),
      message,
      `To exempt it instead, set ${PLATFORMS} to [macos, linux, wsl].`,
    );
  }
}

function* checkVersions({
  requiredMinimumVersion: least,
  requiredMaximumVersion: most,
  ...rest
}: JsonObject): Generator<Remark> {
  const at = ['requiredMinimumVersion'];
  if (typeof least === 'string' && typeof most === 'string' && (compareVersions(least, most) ?? 0) > 0) {
    yield error(
      'invalid-version',
      at,
      'requiredMinimumVersion is above requiredMaximumVersion: no client could start.',
    );
  } else if (
    typeof most === 'string' &&
    (compareVersions(most, OLDEST_MODELLED_CLIENT) ?? 0) < 0 &&
    isOn(rest, SANDBOX)
  ) {
    const message = `Only clients older than ${OLDEST_MODELLED_CLIENT} could start, and their locks are unknown.`;
    yield error('invalid-version', ['requiredMaximumVersion'], message);
  } else if (
    isOn(rest, SANDBOX) &&
    (typeof least !== 'string' || (compareVersions(least, OLDEST_MODELLED_CLIENT) ?? 0) < 0)
  ) {
    const message = `Clients older than ${OLDEST_MODELLED_CLIENT} may start; they follow other rules, so their locks are unknown.`;
    yield note(
      'old-clients',
      at,
      message,
      `Set requiredMinimumVersion to ${OLDEST_MODELLED_CLIENT} or later.`,
    );
  }
}
