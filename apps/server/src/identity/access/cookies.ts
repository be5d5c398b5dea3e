import { sha256Hex } from '@lockstep/trust';
import { Injectable } from '@nestjs/common';
import { ServerConfig } from '../../platform/index.js';

type Purpose = 'session' | 'sign-in';

/** The server's cookies, whose values are all URL-safe. No script can read them. */
@Injectable()
export class Cookies {
  private readonly secure: boolean;

  constructor({ publicUrl, tls }: ServerConfig) {
    this.secure = publicUrl ? publicUrl.startsWith('https:') : tls !== undefined;
  }

  read(purpose: Purpose, header = ''): string | undefined {
    return new RegExp(`(?:^|; *)${this.nameOf(purpose)}=([\\w.-]+)`).exec(header)?.[1];
  }

  /** `Lax`, since the browser must send it on arriving from the identity provider's site. */
  write(purpose: Purpose, value: string, seconds: number): string {
    return `${this.nameOf(purpose)}=${value}; Path=/; Max-Age=${seconds}; HttpOnly; SameSite=Lax${this.secure ? '; Secure' : ''}`;
  }

  /** The prefix stops a neighbouring host from planting the cookie. */
  private nameOf(purpose: Purpose): string {
    return `${this.secure ? '__Host-' : ''}lockstep-${purpose}`;
  }
}

/** What a page must send to change anything. Another site can make the browser send the cookie, but cannot learn this. */
export function csrfTokenOf(sessionHash: string): string {
  return sha256Hex(`csrf ${sessionHash}`);
}
