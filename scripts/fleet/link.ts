// A simulated device's key and credential, and its calls to the server.
import {
  agentRoutes,
  ApiError,
  type CallOptions,
  type Client,
  type RequestOf,
  type ResponseOf,
  type Route,
} from '@lockstep/protocol';
import {
  generateKey,
  rootOfToken,
  sha256Hex,
  signDeviceProof,
  signerFor,
  startTrust,
  type Machine,
  type Signer,
  type Trust,
} from '@lockstep/trust';
import { CALL_TIMEOUT_MS, clientFor, newCredential } from '../../apps/agent/src/state/server.js';

export class Link {
  private secrets = newCredential(0);

  private constructor(
    /** Change it to send the device to another replica. */
    public server: string,
    readonly machine: Machine,
    readonly key: Signer,
  ) {}

  static async create(server: string, machine: Machine): Promise<Link> {
    return new Link(server, machine, await signerFor(await generateKey()));
  }

  /** As the agent does, it checks the server's keys against the token before it sends the token. */
  async enroll(token: string, options: CallOptions): Promise<{ id: string; trust: Trust }> {
    const root = rootOfToken(token);
    if (root === null) throw new Error('That is not an enrolment token.');
    const trust = await startTrust(await this.client.call(agentRoutes.keys, {}, options), root);
    if (!trust.ok) throw new Error(`${this.server} is not the token's server. ${trust.message}`);
    const body = { token, proof: await this.proof(token) };
    const { device } = await this.client.call(agentRoutes.enroll, { body }, options);
    return { id: device, trust: trust.value };
  }

  /** A credential that the server does not know is replaced once, on the device's key. */
  async call<R extends Route>(
    route: R,
    request: RequestOf<R>,
    { signal, timeoutMs = CALL_TIMEOUT_MS }: CallOptions = {},
  ): Promise<ResponseOf<R>> {
    try {
      return await this.client.call(route, request, { signal, timeoutMs });
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== 'unauthorized') throw error;
      this.secrets = newCredential(this.secrets.credentialCounter);
      const body = { proof: await this.proof(null) };
      await this.client.call(agentRoutes.renewCredential, { body }, { signal, timeoutMs: CALL_TIMEOUT_MS });
      return this.client.call(route, request, { signal, timeoutMs });
    }
  }

  private get client(): Client {
    return clientFor({ server: this.server, credential: this.secrets.credential });
  }

  private proof(token: string | null): Promise<string> {
    const { credential, credentialCounter: counter } = this.secrets;
    const hashes = { tokenHash: token && sha256Hex(token), credentialHash: sha256Hex(credential) };
    return signDeviceProof({ ...hashes, counter, machine: this.machine }, this.key);
  }
}
