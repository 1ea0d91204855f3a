// Node as the other side. Usage: node peer.cjs server|client CERTIFICATES VERSION [PORT]
'use strict';
const { readFileSync } = require('node:fs');
const { once } = require('node:events');
const { randomBytes } = require('node:crypto');
const tls = require('node:tls');

const [role, folder, version, port] = process.argv.slice(2);
const file = (name) => readFileSync(`${folder}/${name}`);
const settings = (name) => ({
  cert: file(`${name}.pem`),
  key: file(`${name}.key`),
  ca: file('root.pem'),
  maxVersion: version,
  ALPNProtocols: ['echo', 'other'],
  allowHalfOpen: true,
});

// Prints what it saw of one round trip, and gives its session.
async function roundTrip(session) {
  const socket = tls.connect({ ...settings('alice'), host: '127.0.0.1', servername: 'localhost', port, session });
  socket.on('session', (fresh) => (session = fresh));
  await once(socket, 'secureConnect');
  const agreed = `${socket.getProtocol()} ${socket.alpnProtocol} resumed=${socket.isSessionReused()}`;
  const sent = randomBytes(3_000_000);
  socket.end(sent);
  console.log(agreed, `whole=${Buffer.concat(await socket.toArray()).equals(sent)}`);
  return session;
}

if (role === 'client') {
  roundTrip().then(roundTrip);
} else {
  const server = tls.createServer({ ...settings('server'), requestCert: true }, (socket) => {
    console.log(socket.servername, socket.getPeerCertificate().subject.CN);
    socket.pipe(socket);
  });
  server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
}
