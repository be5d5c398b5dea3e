import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { judgePolicy } from '@lockstep/targets';
import { expect, onTestFinished, test } from 'vitest';
import { Root } from '../host/root.js';
import { joinScan } from '../report/assess.js';
import { scan } from './scan.js';

const evaluation = judgePolicy({ settings: { sandbox: { enabled: true } }, file: 'the policy' });

/** A scanner that speaks the real messages, and runs `fault` on reaching the account `stuck`. */
function scannerThat(fault: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(
    join(folder, 'scanner.cjs'),
    `const fs = require('node:fs');
    const { skip } = JSON.parse(fs.readFileSync(0));
    const send = (more) => fs.writeSync(1, JSON.stringify({ evaluation: ${JSON.stringify(evaluation)}, clients: [], ...more }) + '\\n');
    const accounts = ['first', 'stuck', 'last'].filter((name) => !skip.includes(name)).map((name) => ({ name, home: '/' + name }));
    send({ kind: 'device', accounts });
    for (const account of accounts) {
      if (account.name === 'stuck') { ${fault} }
      send({ kind: 'account', account, projects: 1, omittedFindings: 0 });
    }`,
  );
  return join(folder, 'scanner.cjs');
}

test.each([
  ['hangs', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)', /took over 3 seconds/, 3],
  ['crashes', "process.kill(process.pid, 'SIGKILL')", /killed/, 30],
])(
  'an account on which the scanner %s is unknown, and the rest are scanned',
  async (_, fault, why, stepSeconds) => {
    const script = scannerThat(fault);
    const result = await scan(Root.open(dirname(script)), null, { script, stepSeconds });
    expect(result.accounts.map(({ evaluation }) => evaluation.locks.sandbox.state)).toEqual([
      'held',
      'unknown',
      'held',
    ]);
    expect(joinScan(result).locks.sandbox.reason).toMatch(why);
  },
);
