// The entry of `run` and of the launcher. It is bundled by itself, with Node's own modules and no package, because a
// launch through the helper is over in less time than they take to load. Whatever it imports with `import()` is read late.
import { checkFetch } from './start/web-fetch.js';
import { launchExtension, run } from './start/run.js';

/** The usual command lines, which have no option to parse. Undefined for any other. */
function quickly(args: string[], root?: string): Promise<number> | undefined {
  const [name, dashes, ...words] = args;
  if (name === '--root' && root === undefined) return quickly(words, dashes ?? '');
  const [first, second] = words;
  if (dashes !== '--' || first === undefined || root === '') return undefined;
  if (name === 'run') return run(root, words);
  if (name !== 'launch') return undefined;
  if (second === undefined) return launchExtension(root, first);
  return first === 'hook' && second === 'web-fetch' ? checkFetch(root) : undefined;
}

const running = quickly(process.argv.slice(2));
const runProgram = async (): Promise<void> => (await import('./program.js')).runLaunchProgram(running);
// Everything is written and cleared up by then. Node would still take its own heap apart.
void (running ? running.then((code) => process.exit(code), runProgram) : runProgram());
