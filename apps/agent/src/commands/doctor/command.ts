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
    .option(
      '--self-test',
      'instead, try the scan, the sandbox and the launcher on this system, and print a result that is safe to share',
    )
    .action(async (flags: { selfTest?: boolean }, command: Command) => {
      if (flags.selfTest) {
        const { selfTest, selfTestPage } = await import('./self-test/self-test.js');
        const result = await selfTest(Root.of(command));
        answer(command, result, () => selfTestPage(result));
        if (!result.ok) process.exitCode = EXIT_REFUSED;
        return;
      }
      const { diagnose, diagnosisPage } = await import('./doctor.js');
      const diagnosis = await diagnose(Root.of(command));
      answer(command, diagnosis, () => diagnosisPage(diagnosis));
      if (!diagnosis.ok) process.exitCode = EXIT_REFUSED;
    });
}
