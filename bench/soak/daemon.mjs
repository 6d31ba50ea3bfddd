import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

/** The kernel's own record of the peak, where there is one: samples can miss it. */
function highWaterMib(pid) {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

/** One replica, whose memory is sampled each second. */
export async function startReplica(user, [program, ...args]) {
  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const kill = () => child.kill('SIGKILL');
  process.on('exit', kill);
  const exited = once(child, 'exit');
  const replica = { user, peak: 0, whileLeading: [], leading: false, died: false, lines: [] };
  let ending = false;

  replica.url = await new Promise((resolve, reject) => {
    createInterface({ input: child.stderr }).on('line', (line) => {
      replica.lines = [...replica.lines.slice(-19), line.slice(0, 500)];
      if (line.includes('"msg":"listening"')) resolve(JSON.parse(line).url);
      if (/"msg":"(no longer )?leading"/.test(line)) replica.leading = !line.includes('no longer');
    });
    exited.then(() => reject(new Error(`the daemon ended:\n${replica.lines.join('\n')}`)));
  });

  async function sample() {
    const metrics = await (await fetch(`${replica.url}/metrics`)).text();
    const mib = Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)[1]) / 2 ** 20;
    replica.peak = Math.max(replica.peak, mib, highWaterMib(child.pid));
    if (replica.leading) replica.whileLeading.push(mib);
  }
  const timer = setInterval(() => sample().catch(() => {}), 1000);
  exited.then(() => {
    clearInterval(timer);
    process.off('exit', kill);
    Object.assign(replica, { died: !ending, leading: false });
  });

  replica.end = (signal) => {
    ending = true;
    child.kill(signal);
    return exited;
  };
  return replica;
}
