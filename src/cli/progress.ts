import { appKey } from '../model/app.js';
import type { Progress } from '../model/outcome.js';
import { safeLine, safeName } from '../report/safe.js';
import type { Terminal } from './terminal.js';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const SILENCE_MS = 1500;

function describeWork({ app, cluster, phase, done, total, detail }: Progress): string {
  const amount = total ? ` ${done ?? 0}/${total}` : '';
  return `${safeName(app)} on ${safeName(cluster)}: ${phase}${amount}${detail ? `, ${safeLine(detail)}` : ''}`;
}

/** One line about the app that has been at work longest. Work that ends within a frame shows nothing. */
export function createProgress(
  terminal: Terminal,
  service?: boolean,
): { update(progress: Progress): void; stop(): void } {
  const active = new Map<string, Progress>();
  let finished = 0;
  let frame = 0;
  let timer: NodeJS.Timeout | undefined;

  // A first clone reports nothing. This is drawn only once, so that it cannot wipe out a login prompt.
  const firstNotice =
    terminal.interactive && !service ? setTimeout(() => terminal.status('working... '), SILENCE_MS).unref() : undefined;

  const draw = (): void => {
    const [oldest] = active.values();
    const others = finished + active.size > 1 ? `[${finished} done, ${active.size} running] ` : '';
    terminal.status(oldest ? `${FRAMES[frame++ % FRAMES.length]} ${others}${describeWork(oldest)}` : '');
  };

  return {
    update(progress) {
      if (!terminal.interactive) return;
      const key = appKey({ name: progress.app, cluster: progress.cluster });
      if (progress.phase !== 'done') active.set(key, progress);
      else if (active.delete(key)) finished++;
      clearTimeout(firstNotice);
      timer ??= setInterval(draw, FRAME_MS).unref();
    },
    stop() {
      clearTimeout(firstNotice);
      clearInterval(timer);
      timer = undefined;
      finished = 0;
      active.clear();
      terminal.status('');
    },
  };
}
