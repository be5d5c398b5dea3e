import { agentRoutes, MAX_REPORT_BATCH_BYTES } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { Reports } from './reports.js';

/** Room for the JSON around the reports. */
const ENVELOPE_BYTES = 4096;

@Controller()
export class ReportsController {
  constructor(private readonly reports: Reports) {}

  @Serves(agentRoutes.report, { maxBytes: MAX_REPORT_BATCH_BYTES + ENVELOPE_BYTES, anyText: true })
  report({ body, caller }: Call<typeof agentRoutes.report>): Answer<typeof agentRoutes.report> {
    return this.reports.receive(caller, body.reports);
  }
}
