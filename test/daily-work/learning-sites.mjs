// Sites on the far address and on the machine's own loopback, and a company's proxy.
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';

const FAR = '203.0.113.10';
const note = (file, text) => appendFileSync(`${process.env.HOME}/${file}`, `${text}\n`);

// It answers with the size of what it was sent, or at /big with 4 MiB.
createServer(async (request, response) => {
  let size = 0;
  for await (const chunk of request) size += chunk.length;
  response.end(request.url === '/big' ? Buffer.alloc(4 << 20) : `far${size || ''}\n`);
}).listen(80, FAR);

createServer((request, response) => (note('local', request.url), response.end('local\n'))).listen(3001, '::');
createServer((_request, response) => response.end('listed-port\n')).listen(3000, '127.0.0.1');

createServer(({ url }, response) => (note('proxied', url), response.end('company\n')))
  .on('connect', ({ url }, socket) => {
    note('proxied', url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => {})
      .pipe(connect(80, FAR).on('error', () => {}))
      .pipe(socket);
  })
  .listen(8118, '127.0.0.1');
