import type { Settings } from '../config/settings.js';
import { openSession, type Session } from '../sync/session.js';
import type { Cli } from './command.js';

export async function withSession<T>(cli: Cli, settings: Settings, work: (session: Session) => Promise<T>): Promise<T> {
  const session = openSession({ settings, log: cli.log, command: cli.command });
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}
