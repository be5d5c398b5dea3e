// Preloaded into a server. It records a processor profile from SIGUSR2 until the server ends, so without the set-up.
import { mkdirSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector';
import { join } from 'node:path';

process.once('SIGUSR2', () => {
  const session = new Session();
  session.connect();
  session.post('Profiler.enable');
  session.post('Profiler.start');
  process.once('exit', () =>
    session.post('Profiler.stop', (_error, { profile }) => {
      const folder = process.env.PROFILE_FOLDER ?? '.';
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `server-${process.pid}.cpuprofile`), JSON.stringify(profile));
    }),
  );
});
