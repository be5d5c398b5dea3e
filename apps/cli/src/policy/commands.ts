import { groupsFor, type AddCommands, type CommandGroups } from '@lockstep/terminal';

const GROUPS: CommandGroups = [
  [['init'], async () => (await import('./init/command.js')).addInitCommand],
  [['check'], async () => (await import('./check.js')).addCheckCommand],
  [['render'], async () => (await import('./render.js')).addRenderCommand],
  [['diff'], async () => (await import('./offline.js')).addDiffCommand],
  [['import'], async () => (await import('./import.js')).addImportCommand],
  [['schema'], async () => (await import('./offline.js')).addSchemaCommand],
  [['publish', 'plan', 'rollback'], async () => (await import('./publish.js')).addPublishCommands],
  [['list', 'show', 'history', 'delete'], async () => (await import('./published.js')).addPublishedCommands],
  [['monitor'], async () => (await import('../rollouts/monitor.js')).addMonitorCommand],
  [['suggest'], async () => (await import('./suggest.js')).addSuggestCommand],
];

export async function loadPolicyCommands(): Promise<AddCommands> {
  const [first, second] = process.argv.slice(2);
  const groups = await groupsFor(GROUPS, first === 'policy' ? second : undefined);
  return (program) => {
    const policy = program
      .command('policy')
      .description('write, check, render, publish and inspect policies');
    for (const add of groups) add(policy);
  };
}
