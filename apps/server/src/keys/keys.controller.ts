import { agentRoutes, auditRoutes, keyRoutes } from '@lockstep/protocol';
import { Controller } from '@nestjs/common';
import { Serves, type Answer, type Call } from '../platform/index.js';
import { AuditSigner } from './audit-signer.js';
import { KeyChanges } from './key-changes.js';
import { KeyCustody } from './key-custody.js';
import { KeyRing } from './key-ring.js';

@Controller()
export class KeysController {
  constructor(
    private readonly ring: KeyRing,
    private readonly changes: KeyChanges,
    private readonly custody: KeyCustody,
  ) {}

  /** Read afresh, since an enrolment token from another replica may pin a root that was made a moment ago. */
  @Serves(agentRoutes.keys)
  async bundle(): Answer<typeof agentRoutes.keys> {
    return (await this.ring.refresh()).bundle;
  }

  @Serves(keyRoutes.list)
  list(): Answer<typeof keyRoutes.list> {
    return this.changes.list();
  }

  @Serves(keyRoutes.rotate)
  rotate({ body, caller }: Call<typeof keyRoutes.rotate>): Answer<typeof keyRoutes.rotate> {
    return this.changes.rotate(body, caller);
  }

  @Serves(keyRoutes.prepare)
  async prepare(): Answer<typeof keyRoutes.prepare> {
    return { key: await this.changes.prepare() };
  }

  @Serves(keyRoutes.install, { maxBytes: 1024 * 1024 })
  install({ body, caller }: Call<typeof keyRoutes.install>): Answer<typeof keyRoutes.install> {
    return this.changes.install(body, caller);
  }

  @Serves(keyRoutes.exportRoot)
  exportRoot({ caller }: Call<typeof keyRoutes.exportRoot>): Answer<typeof keyRoutes.exportRoot> {
    return this.custody.exportRoot(caller);
  }

  @Serves(keyRoutes.removeRoot)
  async removeRoot({ body, caller }: Call<typeof keyRoutes.removeRoot>): Answer<typeof keyRoutes.removeRoot> {
    await this.custody.removeRoot(body.proof, caller);
    return this.changes.list();
  }

  @Serves(keyRoutes.changeMaster)
  changeMaster({ caller }: Call<typeof keyRoutes.changeMaster>): Answer<typeof keyRoutes.changeMaster> {
    return this.custody.changeMaster(caller);
  }
}

@Controller()
export class AuditRangeController {
  constructor(private readonly auditSigner: AuditSigner) {}

  @Serves(auditRoutes.range)
  range({ query }: Call<typeof auditRoutes.range>): Answer<typeof auditRoutes.range> {
    return this.auditSigner.range(query);
  }
}
