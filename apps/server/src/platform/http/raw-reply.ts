/** A handler's answer where it is not a 200 with the route's JSON: a redirect, a page, a file or a change that waits. */
export class RawReply {
  constructor(
    readonly status: number,
    readonly headers: Record<string, string | string[]>,
    readonly body: string | object = '',
  ) {}
}
