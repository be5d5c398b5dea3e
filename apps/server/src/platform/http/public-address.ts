import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { isLoopback } from '@lockstep/protocol';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { ServerConfig } from '../config/server-config.js';
import { urlOf } from './listen.js';

@Injectable()
export class PublicAddress {
  constructor(
    private readonly config: ServerConfig,
    private readonly adapter: HttpAdapterHost,
  ) {}

  /** Where devices reach this server. Off loopback or behind a proxy, only its configuration can say. */
  url(): string | null {
    const { publicUrl, host, behindProxy, tls } = this.config;
    if (publicUrl) return publicUrl;
    if (behindProxy || !isLoopback(host)) return null;
    const listener = this.adapter.httpAdapter.getHttpServer() as Server;
    return urlOf(tls ? 'https' : 'http', host, (listener.address() as AddressInfo).port);
  }
}
