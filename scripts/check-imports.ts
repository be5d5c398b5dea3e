import { readdirSync, readFileSync } from 'node:fs';
import ts from 'typescript';
import { breaches } from './import-rules.js';

const files = ['apps', 'libs']
  .flatMap((area) =>
    readdirSync(area, { recursive: true, encoding: 'utf8' }).map((path) => `${area}/${path}`),
  )
  .filter((path) => /\.tsx?$/.test(path) && !/\.(test|fixture)\.tsx?$/.test(path));

const found = files.flatMap((file) => {
  const code = readFileSync(file, 'utf8');
  const imports = ts.preProcessFile(code).importedFiles.map(({ fileName }) => fileName);
  return breaches(file, imports, code);
});

for (const breach of found) console.error(breach);
console.log(`Import rules: ${files.length} files, ${found.length} breaches.`);
process.exitCode = found.length > 0 ? 1 : 0;
