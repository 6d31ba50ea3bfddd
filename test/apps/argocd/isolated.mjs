// Runs in a network namespace that has only loopback, since one of Argo CD's controllers listens on every address.
// It forwards each of `ports` to the socket of that name in the working folder, and starts the programs.
import { execFileSync, spawn } from 'node:child_process';
import { connect, createServer } from 'node:net';

const { ports, programs } = JSON.parse(process.argv[2]);
execFileSync('ip', ['link', 'set', 'lo', 'up'], { env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } });
for (const port of ports) {
  createServer((inside) => {
    const outside = connect(`${port}.sock`).on('error', () => inside.destroy());
    inside
      .on('error', () => outside.destroy())
      .pipe(outside)
      .pipe(inside);
  }).listen(port, '127.0.0.1');
}
for (const [name, program, ...args] of programs)
  spawn(program, args, { stdio: 'inherit', env: { ...process.env, ARGOCD_BINARY_NAME: name } });
