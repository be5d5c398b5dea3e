// One file, so that each server starts once. The embedded database is the same engine behind one connection, so it
// repeats only the cases that turn on transactions, column types and crashes.
import { afterAll, beforeAll, describe } from 'vitest';
import { migratedDatabase } from '../support/databases.js';
import { startServer, type TestServer } from '../support/server.js';
import { DEBUG } from './admin.fixture.js';
import { activityCases } from './cases/activity.js';
import { crashCases } from './cases/crash.js';
import { custodyCases } from './cases/custody.js';
import { deviceCases } from './cases/devices.js';
import { draftCases } from './cases/drafts.js';
import { enrollmentCases } from './cases/enrollment.js';
import { fleetCases } from './cases/fleet.js';
import { httpCases } from './cases/http.js';
import { leaseCases } from './cases/leases.js';
import { overviewCases } from './cases/overview.js';
import { policyCases } from './cases/policies.js';
import { reportCases } from './cases/reports.js';

const STORAGE = {
  policies: policyCases,
  drafts: draftCases,
  enrolment: enrollmentCases,
  reports: reportCases,
  fleet: fleetCases,
  overview: overviewCases,
  activity: activityCases,
  custody: custodyCases,
  stopping: crashCases,
};
const ALL = { HTTP: httpCases, leases: leaseCases, devices: deviceCases, ...STORAGE };

describe.each([
  ['embedded', STORAGE],
  ['postgres', ALL],
])('on the %s database', (kind, cases) => {
  let server: TestServer;

  beforeAll(async () => {
    const databaseUrl = kind === 'postgres' ? await migratedDatabase() : undefined;
    server = await startServer({ databaseUrl, env: DEBUG });
  });
  afterAll(() => server?.remove());

  describe.each(Object.entries(cases))('%s', (_, addCases) => {
    addCases(() => server);
  });
});
