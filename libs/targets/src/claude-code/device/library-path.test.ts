import { expect, test } from 'vitest';
import { installedPolicy } from '../extensions/confinement.js';
import { all, device, HARDENED, OWN, states } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

function evaluated(files, settings = HARDENED) {
  const content: any = { settings, additions: [], hardening: 'standard', extensions: { confine: true } };
  const policy = installedPolicy(content, OWN, 'linux');
  return evaluateDevice(device({ policy: policy.settings, ...files }, { policy }));
}

test.for(['LD_LIBRARY_PATH', 'GCONV_PATH'])(
  "a user's own %s is listed, since the launcher hands it to unconfined extensions",
  (name) => {
    const own = { env: { [name]: '/home/dev/lib' } };
    const widening = ({ findings }) => findings.filter(({ effect }) => effect === 'widens');
    expect(widening(evaluated({ user: own }))).toMatchObject([{ key: `env.${name}`, lock: null }]);
    expect(states(evaluated({ user: own }))).toBe(all('held'));
    expect(widening(evaluated({ project: own }))).toEqual([]);
    const pinned = { ...HARDENED, env: { ...HARDENED.env, [name]: '/opt/lib' } };
    expect(widening(evaluated({ user: own }, pinned))).toEqual([]);
  },
);
