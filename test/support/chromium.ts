// How tests and benchmarks start Chromium. It can reach only loopback.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function chromiumOptions(): { executablePath: string; args: string[] } {
  const folders = (process.env.PATH ?? '').split(delimiter);
  // The same engine without a desktop browser's windows, which takes half the time.
  const found = ['chromium-headless-shell', 'chromium'].flatMap((name) =>
    folders.map((each) => join(each, name)),
  );
  const executablePath = process.env.CHROMIUM ?? found.find((file) => existsSync(file));
  if (!executablePath) throw new Error('Install chromium, or set CHROMIUM to its path.');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ];
  return { executablePath, args };
}
