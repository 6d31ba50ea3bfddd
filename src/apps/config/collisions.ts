import { groupBy } from '../../model/memo.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import type { Placement } from './placement.js';

function describe({ folder, set }: Placement): string {
  return `${folder} (app set ${set})`;
}

/** A folder never displaces an app that config.toml names. Folders that want the same name both lose. */
export function withoutCollisions(
  named: Placement[],
  fromSets: Placement[],
): { placements: Placement[]; errors: Problem[] } {
  const reserved = new Map(
    named.flatMap(({ app }) => [app.name, ...app.policy.previousNames].map((name) => [name, app.name] as const)),
  );
  const placements = [...named];
  const errors: Problem[] = [];
  for (const [name, claims] of groupBy(fromSets, ({ app }) => app.name)) {
    const folders = [...new Set(claims.map(describe))].join(' and ');
    const byCluster = new Map(claims.map((claim) => [claim.cluster, claim]));
    if (reserved.has(name)) {
      const message = `${folders} would be app ${name}, a name that [apps.${reserved.get(name)}] has; rename the folder`;
      const apps = [...new Set([name, reserved.get(name) ?? name])];
      errors.push({ code: 'name-collision', message, source: claims[0]?.folder, apps });
    } else if (byCluster.size < claims.length || claims.some(({ set }) => set !== claims[0]?.set)) {
      const error = new TrueupError('name-collision', `${folders} would each be app ${name}; rename a folder`);
      for (const claim of byCluster.values()) placements.push({ ...claim, error });
    } else {
      placements.push(...claims);
    }
  }
  return { placements, errors };
}
