import { Readable } from 'node:stream';
import { Injectable } from '@nestjs/common';
import { Log, RawReply } from '../../platform/index.js';

const TYPES = {
  txt: 'text/plain',
  csv: 'text/csv',
  json: 'application/json',
  jsonl: 'application/jsonl',
  html: 'text/html',
};

@Injectable()
export class Attachments {
  constructor(private readonly log: Log) {}

  /** Streams a file. A failure part of the way breaks the connection, so no client takes the rest for whole. */
  of(name: string, extension: keyof typeof TYPES, text: AsyncIterable<string>): RawReply {
    const body = Readable.from(text, { objectMode: false }).on('error', (error) => {
      this.log.error(error, `the download of ${name}.${extension} failed`);
    });
    const headers = {
      'content-type': `${TYPES[extension]}; charset=utf-8`,
      'content-disposition': `attachment; filename="${name}.${extension}"`,
      // Should a browser show it all the same, it has no script and not the console's origin.
      'content-security-policy': "sandbox; default-src 'none'",
    };
    return new RawReply(200, headers, body);
  }
}
