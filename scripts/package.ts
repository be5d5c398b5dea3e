// Builds the self-contained agent and its installers. docs/guides/install.md describes them.
import { statSync } from 'node:fs';
import { relative } from 'node:path';
import { Command } from 'commander';
import { INSTALLERS } from './package/installers.js';
import { readNodeBinary } from './package/node-binary.js';
import { HOST, PLATFORMS } from './package/platform.js';
import { buildProgramFolder } from './package/program-folder.js';

interface Flags {
  platform: string;
  node?: string;
  nodeLicense?: string;
  out: string;
  installers: boolean;
  fast?: boolean;
}

const flags = new Command('npm run package --')
  .option('--platform <name>', `what to build for: ${PLATFORMS.join(', ')}`, HOST)
  .option('--node <file>', "that platform's Node binary (default: the running one)")
  .option('--node-license <file>', "Node's LICENSE (default: the one that came with the binary)")
  .option('--out <dir>', 'where to write', 'dist/packages')
  .option('--no-installers', 'build only the program folder')
  .option('--fast', 'do not compress the installers')
  .parse()
  .opts<Flags>();

try {
  const node = readNodeBinary(flags.platform, flags.node, flags.nodeLicense);
  if (!node.ignoresOptions)
    console.warn(`Node ${node.version} obeys NODE_OPTIONS, and so will this agent. Release with Node 24.`);
  const program = await buildProgramFolder(node, flags.out);
  console.log(relative('.', program.folder));
  for (const installer of flags.installers ? INSTALLERS[program.os] : []) {
    for (const file of await installer(program, { fast: flags.fast === true }))
      console.log(`${relative('.', file)}  ${(statSync(file).size / 1e6).toFixed(1)} MB`);
  }
} catch (error) {
  console.error(`package: ${(error as Error).message}`);
  process.exitCode = 1;
}
