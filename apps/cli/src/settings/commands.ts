import { settingRoutes, type ServerSetting } from '@lockstep/protocol';
import type { Json } from '@lockstep/model';
import { answer, CommandError, plain, table } from '@lockstep/terminal';
import type { Command } from 'commander';
import { answerChange } from '../changes/answer.js';
import { connect } from '../session/connect.js';

export function addSettingCommands(program: Command): void {
  const settings = program.command('settings').description("see and change the installation's settings");
  settings
    .command('get')
    .alias('list')
    .description('show one setting, or all')
    .argument('[name]')
    .action(get);
  settings
    .command('set')
    .description('change a setting')
    .argument('<name>')
    .argument('<value>', 'on, off, or a JSON value')
    .action(async (name: string, text: string, _: unknown, command: Command) => {
      const request = { params: { name }, body: { value: valueOf(text) } };
      answerChange(command, await connect().submit(settingRoutes.set, request), (setting) =>
        plain(`${setting.name} is ${valueCell(setting)}.`),
      );
    });
}

async function get(name: string | undefined, _: unknown, command: Command): Promise<void> {
  const all = await connect().call(settingRoutes.list, {});
  if (name === undefined) {
    const rows = all.map((setting) => [setting.name, valueCell(setting), setting.description]);
    answer(command, all, () => table(['setting', 'value', 'meaning'], rows));
    return;
  }
  const setting = all.find((each) => each.name === name);
  if (!setting)
    throw new CommandError(
      'not-found',
      `No setting is called "${name}". "lockstep settings get" lists them.`,
    );
  answer(command, setting, () => plain(valueCell(setting)));
}

function valueOf(text: string): Json {
  if (text === 'on' || text === 'off') return text === 'on';
  try {
    return JSON.parse(text) as Json;
  } catch {
    return text;
  }
}

function valueCell({ value }: ServerSetting): string {
  return typeof value === 'boolean' ? (value ? 'on' : 'off') : JSON.stringify(value);
}
