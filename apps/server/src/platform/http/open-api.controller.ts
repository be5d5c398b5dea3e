import { serverRoutes } from '@lockstep/protocol';
import type { JsonObject } from '@lockstep/model';
import { Controller } from '@nestjs/common';
import { Gate } from './gate.js';
import { openApiDocument } from './open-api.js';
import { Serves } from './serves.js';

@Controller()
export class OpenApiController {
  private document: JsonObject | undefined;

  constructor(private readonly gate: Gate) {}

  @Serves(serverRoutes.openApi)
  describe(): JsonObject {
    return (this.document ??= openApiDocument(this.gate.routes));
  }
}
