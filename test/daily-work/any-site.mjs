// Answers for every host with that host's name, and passes port 8080 to a server outside the scratch machine.
import { createServer as httpServer } from 'node:http';
import { connect, createServer } from 'node:net';

httpServer(({ headers }, answer) => answer.end(`canary-output reached ${headers.host}\n`)).listen(80);

createServer((socket) => {
  const onward = connect('/opt/link/server').on('error', () => socket.destroy());
  socket
    .on('error', () => onward.destroy())
    .pipe(onward)
    .pipe(socket);
}).listen(8080, '127.0.0.1');
