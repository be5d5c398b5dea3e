import { overviewRoutes as routes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { ApprovalDecisions } from '../../approvals/index.js';
import { OverrideRepository } from '../../devices/index.js';
import { ExceptionDecisions, ExceptionRepository } from '../../exceptions/index.js';
import { Serves, type Answer, type Call } from '../../platform/index.js';
import { RolloutRepository, rolloutView } from '../../policies/index.js';
import { FleetFigures } from './fleet-figures.js';
import { FleetTrend } from './fleet-trend.js';

const OVERRIDES_SHOWN = 5;
const REQUESTS_SHOWN = 3;

@Controller()
export class OverviewController {
  constructor(
    private readonly figures: FleetFigures,
    private readonly samples: FleetTrend,
    private readonly rollouts: RolloutRepository,
    private readonly overrides: OverrideRepository,
    private readonly changes: ApprovalDecisions,
    private readonly exceptions: ExceptionDecisions,
    private readonly exceptionRecords: ExceptionRepository,
  ) {}

  @Serves(routes.show)
  async show(): Answer<typeof routes.show> {
    const now = new Date();
    const [figures, rollouts, overrides] = await Promise.all([
      this.figures.at(now),
      this.rollouts.open(),
      this.overrides.totals({}, 0, OVERRIDES_SHOWN),
    ]);
    return { at: now.toISOString(), ...figures, rollouts: rollouts.map(rolloutView), overrides };
  }

  @Serves(routes.trend)
  trend({ query }: Call<typeof routes.trend>): Answer<typeof routes.trend> {
    return this.samples.over(query.days, new Date());
  }

  /** Apart from `show`, since judging each pending change again may compile policies. */
  @Serves(routes.awaiting)
  async awaiting(): Answer<typeof routes.awaiting> {
    const changes = await this.changes.pending(REQUESTS_SHOWN);
    const { items } = await this.exceptions.list(0, REQUESTS_SHOWN, { state: 'pending' }, 'oldest');
    return {
      changes,
      exceptions: { total: await this.exceptionRecords.countPending(), oldest: items },
    };
  }
}
