// Objects that were on the cluster before trueup, and that git does not hold. No inventory lists them, so no prune finds them.
import type { LiveQuery } from '../../model/cluster-reader.js';
import { INSTANCE_LABEL } from '../../model/marks.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import { describe, type Identity, type Metadata, splitApiVersion } from '../../model/resource.js';
import type { DesiredState } from './integration.js';

function undeclaredIn({ resources = [] }: DesiredState): (metadata: Metadata) => boolean {
  const declared = new Set(resources.map(({ resource }) => resource.metadata.name));
  return ({ name, deletionTimestamp }) => !declared.has(name) && !deletionTimestamp;
}

function identityIn({ apiVersion, kind, namespace = '' }: LiveQuery, { name }: Metadata): Identity {
  return { group: splitApiVersion(apiVersion).group, kind, namespace, name };
}

/** Also deletes the namespace's other objects of the kind that have no owner, as qontract-reconcile's `--take-over` does. */
export function exclusively(state: DesiredState, query: LiveQuery, source: string): DesiredState {
  const isUnowned = ({ labels, ownerReferences }: Metadata): boolean => !labels?.[INSTANCE_LABEL] && !ownerReferences;
  return {
    ...state,
    async withLive(live) {
      const others = (await live.list(query))
        .map(({ metadata }) => metadata)
        .filter(undeclaredIn(state))
        .filter(isUnowned);
      return { ...state, absent: others.map((metadata) => ({ ...identityIn(query, metadata), source })) };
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
      const isUndeclared = undeclaredIn(state);
      const leftovers = await live
        .find(query, (metadata) => isMarked(metadata) && isUndeclared(metadata))
        .catch((error: unknown) => {
          // A mere listing must not hold up the grants and revocations that git asks for.
          if (requested || !(error instanceof TrueupError)) throw error;
          warnings.push(warning(`cannot look for bindings that qontract-reconcile left: ${error.message}`));
          return [];
        });
      for (const id of leftovers.map((metadata) => identityIn(query, metadata))) {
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
