import { RawReply } from '../../platform/index.js';

export function page(status: number, title: string, text: string, headers = {}): RawReply {
  const [heading, paragraph] = [title, text].map((each) =>
    each.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`),
  );
  return new RawReply(
    status,
    {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
      'referrer-policy': 'no-referrer',
      ...headers,
    },
    `<!doctype html>\n<html lang="en"><meta name="color-scheme" content="light dark"><title>Lockstep: ${heading}</title><h1>${heading}</h1><p>${paragraph}</p></html>\n`,
  );
}
