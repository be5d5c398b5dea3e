// The same behaviour on both databases. One file, so that each server starts once.
import { afterAll, beforeAll, describe } from 'vitest';
import { startPostgres, type Postgres } from '../support/postgres.js';
import { startServer, type TestServer } from '../support/server.js';
import { DEBUG } from './admin.fixture.js';
import { crashCases } from './cases/crash.js';
import { deviceCases } from './cases/devices.js';
import { enrollmentCases } from './cases/enrollment.js';
import { httpCases } from './cases/http.js';
import { leaseCases } from './cases/leases.js';
import { policyCases } from './cases/policies.js';
import { reportCases } from './cases/reports.js';

describe.each(['embedded', 'postgres'])('on the %s database', (kind) => {
  let postgres: Postgres | undefined;
  let server: TestServer;

  beforeAll(async () => {
    if (kind === 'postgres') postgres = await startPostgres();
    server = await startServer({ databaseUrl: await postgres?.createDatabase(), env: DEBUG });
  });
  afterAll(async () => {
    await server?.remove();
    await postgres?.stop();
  });

  describe('HTTP', () => {
    httpCases(() => server);
  });
  describe('policies', () => {
    policyCases(() => server);
  });
  describe('enrolment', () => {
    enrollmentCases(() => server);
  });
  describe('leases', () => {
    leaseCases(() => server);
  });
  describe('reports', () => {
    reportCases(() => server);
  });
  describe('devices', () => {
    deviceCases(() => server);
  });
  describe('stopping', () => {
    crashCases(() => server);
  });
});
