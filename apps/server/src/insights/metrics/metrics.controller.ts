import { metricRoutes } from '@lockstep/protocol';
import { Controller, Header } from '@nestjs/common';
import { Registry } from 'prom-client';
import { Serves } from '../../platform/index.js';
import { Metrics } from './metrics.js';

@Controller()
export class MetricsController {
  constructor(private readonly metrics: Metrics) {}

  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  @Serves(metricRoutes.scrape)
  scrape(): Promise<string> {
    return this.metrics.scrape();
  }
}
