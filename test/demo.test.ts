import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { CHECKOUT, lockstep, run, scratch, start } from './support/programs.js';

const script = (name: string) => ['--import', 'tsx', `scripts/${name}.ts`];

function scratchFolder() {
  const folder = scratch();
  onTestFinished(() => folder.remove());
  return folder.path;
}

test('the demo shows its three results and leaves nothing behind', async () => {
  const folder = scratchFolder();
  const env = { HOME: folder, TMPDIR: folder, TSX_DISABLE_CACHE: '1' };
  const { code, stdout, stderr } = await run(process.execPath, script('demo'), { cwd: CHECKOUT, env });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/✓ Allowed[^]*✓ Blocked[^]*✓ Override defeated[^]*demo-laptop .* demo r1/);
  expect(readdirSync(folder)).toEqual([]);
});

test('the start script publishes the ready policies the first time only', async () => {
  const options = { cwd: CHECKOUT, env: { HOME: scratchFolder(), LOCKSTEP_PORT: '0' } };
  const names = async () =>
    (await lockstep(['policy', 'list', '--json'], options)).json.map(({ name }: any) => name);
  async function whileRunning(work: () => Promise<void>) {
    const server = start(process.execPath, script('start'), options);
    try {
      await server.prints(/Enrolling a real machine enforces the baseline/);
      await work();
    } finally {
      expect(await server.stop()).toMatchObject({ code: 0 });
    }
  }
  await whileRunning(async () => {
    expect(await names()).toEqual(['baseline', 'ci', 'contractors', 'engineering']);
    await lockstep(['policy', 'delete', 'ci'], options);
  });
  await whileRunning(async () => expect(await names()).not.toContain('ci'));
});
