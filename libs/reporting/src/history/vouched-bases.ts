import { EXTENSIONS_FEATURE, mapLocks, type Lock } from '@lockstep/model';
import type { Report } from '@lockstep/trust';

const OLDER_AGENT =
  'This agent does not look at hooks and MCP servers, so it cannot vouch that every route is closed. Upgrade the agent.';

/**
 * An agent that predates extensions calls a lock `enforced` while hooks and MCP servers can get round it. All that
 * the server derives from its report has `observed` instead. It calls no other target's lock `enforced`.
 */
export function withVouchedBases<R extends Pick<Report, 'features' | 'locks'>>(report: R): R {
  if (report.features.includes(EXTENSIONS_FEATURE)) return report;
  const locks = mapLocks((name): Lock => {
    const lock = report.locks[name];
    return lock.basis === 'enforced' ? { ...lock, basis: 'observed', reason: OLDER_AGENT } : lock;
  });
  return { ...report, locks };
}
