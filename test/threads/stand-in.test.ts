// `@octokit/openapi-types` is generated from GitHub's published OpenAPI description, and is a hundredth of its size.
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { FORGE_TOKEN, startForge } from '../support/forge.js';
import { CHECKOUT } from '../support/programs.js';

/** For each reply, whether it departs from what the description gives for listing pull requests. */
function departures(replies: unknown[]): boolean[] {
  const file = join(CHECKOUT, 'replies.ts');
  const lines = [
    "import type { operations } from '@octokit/openapi-types'; type Reply = operations['pulls/list']['responses'][200]['content']['application/json'];",
    ...replies.map((reply) => `(${JSON.stringify(reply)}) satisfies Reply;`),
  ];
  const options = { strict: true, types: [], lib: ['lib.es5.d.ts'], module: ts.ModuleKind.Preserve };
  const host = ts.createCompilerHost(options);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseNone;
  host.readFile = (name) => (name === file ? lines.join('\n') : ts.sys.readFile(name));
  const program = ts.createProgram([file], options, host);
  const source = program.getSourceFile(file)!;
  const faulty = program
    .getSemanticDiagnostics(source)
    .map(({ start }) => source.getLineAndCharacterOfPosition(start!).line);
  expect(faulty).not.toContain(0);
  return replies.map((_, index) => faulty.includes(index + 1));
}

test("the stand-in's replies are as GitHub's OpenAPI description has them, and altered ones are not", async () => {
  const forge = await startForge();
  forge.open('acme/app', 'x');
  forge.merge(forge.open('acme/app', 'x'));
  forge.open('acme/app', 'x', { state: 'closed', endedAt: '2021-01-01T00:00:00Z' });
  const url = `${forge.url}/api/v3/repos/acme/app/pulls?state=all&head=acme:x`;
  const reply = (await (
    await fetch(url, { headers: { authorization: `Bearer ${FORGE_TOKEN}` } })
  ).json()) as object[];
  await forge.close();

  expect(reply).toHaveLength(3);
  const altered = [{ merged_at: undefined }, { number: '1' }, { merged: true }].map((change) => [
    { ...reply[0], ...change },
  ]);
  expect(departures([reply, ...altered])).toEqual([false, true, true, true]);
});
