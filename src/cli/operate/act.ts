import type { Actor } from '../../actions/context.js';
import { whoAmI } from '../../sources/git/identity.js';
import type { Session } from '../../sync/session.js';
import type { Cli } from '../command.js';
import { withSession } from '../session.js';

/** Runs an action as the user whom git's configuration names. */
export async function actAsUser<T>(cli: Cli, action: (session: Session, actor: Actor) => Promise<T>): Promise<T> {
  const [settings, actor] = await Promise.all([cli.settings(), whoAmI()]);
  return withSession(cli, settings, (session) => action(session, actor));
}
