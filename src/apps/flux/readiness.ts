// What a unit waits for. In Flux a unit is not even stored until its parent may go ahead, and it is Ready only once all that it waits for is.
import type { Dependency } from '../../model/app.js';
import { compileCel } from '../../model/cel.js';
import type { JsonObject } from '../../model/json.js';
import type { AwaitedObject } from '../../model/policy.js';
import { messageOf } from '../../model/problem.js';
import { fieldError } from '../units/fields.js';
import type { Definition, ListedUnit, ObjectName, Unit, UnitGraph, UnitScope } from '../units/types.js';
import { appNameOf, FLUX_NAMESPACE } from './kinds.js';
import type { UnitSpec } from './schemas.js';

export interface Readiness {
  /** Without `ready`, it only goes first. */
  dependsOn: (ObjectName & { ready: boolean })[];
  /** Its own objects must be healthy, and the units that it defines Ready. */
  awaitsAll: boolean;
  /** Its `healthChecks`. */
  units?: ObjectName[];
  objects?: AwaitedObject[];
}

export interface FluxUnit extends Unit {
  readiness?: Readiness;
  /** What suspends it, and all that it defines. */
  suspendedBy?: string;
}

/** The object as Flux would have stored it. */
function stored({ resource }: Definition, ready: boolean): JsonObject {
  const condition = { type: 'Ready', status: ready ? 'True' : 'False', observedGeneration: 1 };
  const status = { observedGeneration: 1, conditions: [condition] };
  return { ...resource, metadata: { ...resource.metadata, generation: 1 }, status };
}

/** A `readyExpr` is tried on a dependency that is Ready and on one that is not. */
async function needsReady(
  self: Definition,
  index: number,
  expression: string,
  dependency: Definition,
): Promise<boolean> {
  const field = ['spec', 'dependsOn', index, 'readyExpr'];
  const [ifReady, ifNot] = await compileCel(expression)
    .then((holds) => [true, false].map((ready) => holds({ dep: stored(dependency, ready), self: stored(self, false) })))
    .catch(async (error: unknown) => {
      throw await fieldError(
        self,
        field,
        `cannot be evaluated, and of a status it may read only the Ready condition: ${messageOf(error)}`,
      );
    });
  if (!ifReady)
    throw await fieldError(
      self,
      field,
      `is false for ${dependency.name} as git defines it, so this unit waits`,
      'blocked',
    );
  return !ifNot;
}

export function dependsOnOf(
  self: Definition,
  { dependsOn = [] }: UnitSpec,
  scope: UnitScope,
): Promise<Readiness['dependsOn']> {
  return Promise.all(
    dependsOn.map(async ({ name, namespace, readyExpr }, index) => {
      const other = { kind: self.kind, name, namespace: namespace || self.namespace };
      const found = readyExpr ? scope.find(other) : undefined;
      return { ...other, ready: !readyExpr || !found || (await needsReady(self, index, readyExpr, found)) };
    }),
  );
}

function rootOf(unit: ListedUnit): ListedUnit {
  return unit.parent ? rootOf(unit.parent) : unit;
}

export function dependenciesOf(graph: UnitGraph, self: ListedUnit): Dependency[] {
  const found = new Map<ListedUnit | string, Dependency>();
  const gated = new Set<ListedUnit>();
  const readinessOf = ({ unit }: ListedUnit): Readiness | undefined => (unit as FluxUnit | undefined)?.readiness;
  const find = (name: ObjectName): ListedUnit | undefined =>
    graph.find(name) ?? (appNameOf(name) === FLUX_NAMESPACE ? rootOf(self) : undefined);

  function awaitReady(other: ListedUnit): void {
    if (found.has(other)) return;
    const { awaitsAll, units = [], objects = [] } = readinessOf(other) ?? {};
    const { name, cluster } = other;
    found.set(other, {
      name,
      cluster,
      needs: awaitsAll ? 'healthy' : 'applied',
      ...(objects.length > 0 && { objects }),
    });
    awaitGates(other);
    for (const each of units) awaitNamed(each);
    for (const child of graph.childrenOf(other)) {
      if (awaitsAll) awaitReady(child);
      // A checked object is often one of a child's.
      else if (objects.length > 0 && child !== self) first(child);
    }
  }

  function first({ name, cluster }: Pick<ListedUnit, 'name' | 'cluster'>): void {
    found.set(`first ${name}`, { name, cluster, needs: 'order' });
  }

  function awaitNamed(name: ObjectName): void {
    const other = find(name);
    const missing = appNameOf(name) ?? name.name;
    if (other) awaitReady(other);
    else found.set(missing, { name: missing, cluster: self.cluster, needs: 'applied' });
  }

  function awaitGates(unit: ListedUnit | undefined): void {
    if (!unit || gated.has(unit)) return;
    gated.add(unit);
    for (const { ready, ...name } of readinessOf(unit)?.dependsOn ?? []) {
      const other = find(name);
      if (ready || !other) awaitNamed(name);
      else first(other);
    }
    awaitGates(unit.parent);
  }

  awaitGates(self);
  return [...found.values()];
}
