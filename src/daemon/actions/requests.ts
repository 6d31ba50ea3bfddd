import * as z from 'zod/mini';
import type { ActionName } from '../../config/daemon-sign-in.js';
import { duration, matching, optional, required, table, text } from '../../config/fields.js';

const app = { app: required(text, "The app's name."), cluster: required(text, 'The cluster that it runs on.') };
const terms = {
  reason: optional(text.check(z.maxLength(500, 'may be 500 characters at most')), 'Why, for whoever finds the hold.'),
  for: optional(duration, 'The hold ends by itself after this long, such as `2h`.'),
};

/** The body of each action's plan. */
export const REQUESTS = {
  sync: table(app),
  approve: table(app),
  suspend: table({ ...app, ...terms }),
  resume: table(app),
  rollback: table({
    ...app,
    to: optional(
      matching(/^[0-9a-f]{7,64}$/, 'a commit id'),
      "A commit that the app's history has as delivered. Default: the last one that was seen healthy.",
    ),
    hold: optional(z.boolean(), 'Push nothing, and pin the app on its cluster until it is resumed.'),
    skipHooks: optional(z.boolean(), 'Run no hook, such as a migration.'),
    ...terms,
  }).check(z.refine((body) => !!body.hold || !(body.reason || body.for), 'may have reason and for only with hold')),
  promote: table({ ...app, from: required(table(app), 'The app whose healthy release it gets.') }),
} satisfies Record<ActionName, z.ZodMiniType>;

export type RequestOf<Name extends ActionName> = z.output<(typeof REQUESTS)[Name]>;
