// The pinned Claude Code client. Its install script is not run, so the binary stays in the platform's package.
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const platform = `${process.platform}-${process.arch}`;
const found = [platform, `${platform}-musl`]
  .map((name) => new URL(`pinned/node_modules/@anthropic-ai/claude-code-${name}/claude`, import.meta.url))
  .find((url) => existsSync(url));
if (!found) throw new Error('The pinned client is not installed. Run: npm run test:clients');

export const CLIENT = fileURLToPath(found);
