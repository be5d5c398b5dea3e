import type { Explanation } from '@lockstep/effective';
import type { JsonObject, Platform } from '@lockstep/settings';
import { probeOf, probeText, testName, type PolicyTest } from './policy-test.js';
import { quoted } from './remark.js';
import { coveredPlatforms, sampleDevice } from './sample-device.js';

/**
 * Tries each test on the platforms that it names, or else on all that the hardened `settings` cover, for a user
 * with no settings of their own. Only the expected outcome passes: `unknown` does not. `message` follows "The test".
 */
export function failedTests(
  settings: JsonObject,
  tests: readonly PolicyTest[],
): { test: PolicyTest; message: string }[] {
  const devices = new Map<Platform, ReturnType<typeof sampleDevice>>();
  const covered = coveredPlatforms(settings);
  return tests.flatMap((test) => {
    const failures = (test.platforms ?? covered).flatMap((platform) => {
      const device = devices.get(platform) ?? sampleDevice(settings, { platform });
      devices.set(platform, device);
      const result = device(probeOf(test));
      return result.outcome === test.expect ? [] : [{ platform, ...result }];
    });
    const [first] = failures;
    if (!first) return [];
    const where = failures.filter(({ outcome }) => outcome === first.outcome).map(({ platform }) => platform);
    const subject = test.name === undefined ? 'it' : quoted(probeText(test));
    const finding = `on ${where.join(', ')} ${subject} is ${first.outcome}, not ${test.expect}`;
    return [
      { test, message: `${quoted(testName(test))} fails: ${finding}. ${first.reason}${decidedBy(first)}` },
    ];
  });
}

function decidedBy({ because }: Explanation): string {
  const rules = because.map(({ file, key, value }) => {
    return `${key}: ${JSON.stringify(value).slice(0, 200)}${file === 'the policy' ? '' : ` ${file}`}`;
  });
  return rules.length === 0 ? '' : ` Decided by ${rules.slice(0, 3).join(' and ')}.`;
}
