// Views across the fleet: plans, the overview, compliance, evidence and metrics.
export { INSIGHTS_ENTITIES, InsightsModule } from './insights.module.js';
