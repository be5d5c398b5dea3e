const KIB = 1024;
const MIB = 1024 * KIB;

/** The largest compact JWS of each kind, checked before any of it is decoded. */
export const MAX_BYTES = {
  rootLink: 4 * KIB,
  keySet: 256 * KIB,
  lease: 256 * KIB,
  revision: 6 * MIB,
  report: 2 * MIB,
  activity: MIB,
  deviceProof: 8 * KIB,
  custody: 4 * KIB,
  auditStatement: 4 * KIB,
} as const;

export const MAX_ROOT_LINKS = 256;
/** Of each list in one batch of activity. */
export const MAX_ACTIVITY_ENTRIES = 500;

const DAY_MS = 86_400_000;
export const LEASE_LIFETIME_MS = 7 * DAY_MS;
export const LEASE_RENEWAL_MS = DAY_MS;
