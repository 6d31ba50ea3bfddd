// Objects that were on the cluster before trueup, and that git does not hold. No inventory lists them, so no prune finds them.
import type { LiveObjects, LiveQuery } from '../../model/live.js';
import { INSTANCE_LABEL } from '../../model/marks.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { describe, type Identity, type Metadata, splitApiVersion } from '../../model/resource.js';
import type { DesiredState } from './integration.js';

async function undeclared(
  { resources = [] }: DesiredState,
  live: LiveObjects,
  query: LiveQuery,
  isMeant: (metadata: Metadata) => boolean,
): Promise<Identity[]> {
  const { apiVersion, kind, namespace = '' } = query;
  const declared = new Set(resources.map(({ resource }) => resource.metadata.name));
  return (await live.metadata(query))
    .filter((metadata) => !declared.has(metadata.name) && !metadata.deletionTimestamp && isMeant(metadata))
    .map(({ name = '' }) => ({ group: splitApiVersion(apiVersion).group, kind, namespace, name }));
}

/** Also deletes the namespace's other objects of the kind that have no owner, as qontract-reconcile's `--take-over` does. */
export function exclusively(state: DesiredState, query: LiveQuery, source: string): DesiredState {
  const isUnowned = ({ labels, ownerReferences }: Metadata): boolean => !labels?.[INSTANCE_LABEL] && !ownerReferences;
  return {
    ...state,
    async withLive(live) {
      return { ...state, absent: (await undeclared(state, live, query, isUnowned)).map((id) => ({ ...id, source })) };
    },
  };
}

interface Revocation {
  /** What qontract-reconcile wrote in `qontract.integration`. */
  mark: string;
  source: string;
  requested: boolean;
  /** A broken file that may still grant the binding. */
  obstacle(name: string): string | undefined;
}

/** Warns of each binding that qontract-reconcile made and git no longer holds or, on request, deletes it. */
export function withLeftoverBindings(
  state: DesiredState,
  query: LiveQuery,
  { mark, source, requested, obstacle }: Revocation,
): DesiredState {
  const warning = (message: string): Problem => ({ code: 'leftover-binding', message, source });
  const isMarked = ({ annotations }: Metadata): boolean => annotations?.['qontract.integration'] === mark;
  return {
    ...state,
    async withLive(live) {
      const warnings = [...(state.warnings ?? [])];
      const absent: DesiredState['absent'] = [];
      const leftovers = await undeclared(state, live, query, isMarked).catch((error: unknown) => {
        // A mere listing must not hold up the grants and revocations that git asks for.
        if (requested || !(error instanceof TrueupError)) throw error;
        warnings.push(warning(`cannot look for bindings that qontract-reconcile left: ${error.message}`));
        return [];
      });
      for (const id of leftovers) {
        const broken = obstacle(id.name);
        const next = broken
          ? `It is kept, since ${broken} is broken and may still grant it`
          : 'To revoke it, pass --revoke-leftovers or set app_interface.revoke_leftovers';
        if (requested && !broken) absent.push({ ...id, source });
        else
          warnings.push(warning(`${describe(id)} was made by qontract-reconcile, and git does not hold it. ${next}`));
      }
      return { ...state, warnings, absent };
    },
  };
}
