import type { Command } from 'commander';

export function addPolicyCommands(program: Command): void {
  program.command('policy').description('check, render, publish and inspect policies');
}
