// Declares `doctor`. Its code is loaded only when it runs.
import { answer, EXIT_REFUSED } from '@lockstep/terminal';
import type { Command } from 'commander';
import { Root } from '../../host/root.js';

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .description(
      'check the service, server, clock, files and sandbox, and name each fix; exits 1 if one fails',
    )
    .action(async (_: unknown, command: Command) => {
      const { diagnose, diagnosisPage } = await import('./doctor.js');
      const diagnosis = await diagnose(Root.of(command));
      answer(command, diagnosis, () => diagnosisPage(diagnosis));
      if (!diagnosis.ok) process.exitCode = EXIT_REFUSED;
    });
}
