// The shape of a tree, as far as its units have been read: who defines whom, and who renders which input.
import { createHash } from 'node:crypto';
import { NAME } from '../../config/fields.js';
import type { TreeSettings } from '../../config/tree.js';
import { equal } from '../../model/json.js';
import { groupBy, remember } from '../../model/memo.js';
import type { Pin } from '../../model/pin.js';
import type { Place } from '../../model/places.js';
import { type Problem, placeOf, TrueupError } from '../../model/problem.js';
import { describe } from '../../model/resource.js';
import { fits } from '../../model/wildcard.js';
import type { Tree } from '../../sources/tree.js';
import type { KnownContents } from './contents.js';
import type { Definition, ListedUnit, ObjectName, Tool, Unit, UnitObject } from './types.js';

export const MAX_DEPTH = 20;
export const MAX_UNITS = 5000;

/** What came of opening a unit and rendering it. */
export interface Reading {
  unit?: Unit;
  /** Absent when it does not render. */
  contents?: KnownContents;
  errors: Problem[];
  files?: Tree;
  pins?: Pin[];
  places?: Place[];
  /** The units whose ConfigMaps and Secrets it read, by id. */
  makers: Set<string>;
}

export interface Member extends ListedUnit {
  id: string;
  parent?: Member;
  children: Member[];
  /** Absent until it has been read. */
  reading?: Reading;
  /** Faults in its place in the tree. A unit that has any is not synced. */
  faults: Problem[];
  /** A root whose place a unit has taken. It applies nothing. */
  isReplaced?: boolean;
}

export interface MadeInput {
  maker: Member;
  object: KnownContents['inputs'][number];
  name: ObjectName;
}

export function idOf(cluster: string, { kind, namespace, name }: ObjectName): string {
  return [cluster, kind, namespace, name].join('/');
}

export function lineageOf(member: Member | undefined): Member[] {
  return member ? [member, ...lineageOf(member.parent)] : [];
}

export function errorsOf({ faults, reading }: Member): Problem[] {
  return [...faults, ...(reading?.errors ?? [])];
}

/** A name that no app may have is cut short, and made unique again by its hash. */
function appName(wanted: string): string {
  if (NAME.test(wanted)) return wanted;
  const start = wanted.replace(/[^\w.-]/g, '-').replace(/^[_.-]+/, '');
  return `${start.slice(0, 54) || 'unit'}-${createHash('sha256').update(wanted).digest('hex').slice(0, 8)}`;
}

function definedTwice(first: Definition, second: Definition): TrueupError {
  const message = `${describe(first)} is defined twice, and differently: also in ${placeOf(first)}`;
  return new TrueupError('defined-twice', message, placeOf(second));
}

function isSame({ resource: a }: Definition, { resource: b }: Definition): boolean {
  return equal(a.spec, b.spec);
}

export class Graph {
  /** Parents before their children. */
  readonly members = new Map<string, Member>();
  private readonly definitions = new Map<string, { definition: Definition; definer: Member }[]>();
  private readonly inputs = new Map<string, MadeInput>();

  constructor(
    private readonly tool: Tool,
    private readonly settings: TreeSettings,
    private readonly readings: ReadonlyMap<string, Reading>,
  ) {
    const redefined = this.walk(new Set());
    if (redefined.size > 0) this.walk(redefined);
  }

  /** What a unit renders wins over the root's copy, which only starts the tree. */
  find(cluster: string, name: ObjectName): Definition | undefined {
    const all = this.definitions.get(idOf(cluster, name)) ?? [];
    const later = all.filter(({ definer }) => definer.parent);
    const [first, ...others] = (later.length > 0 ? later : all).map(({ definition }) => definition);
    const rival = first && others.find((other) => !isSame(first, other));
    if (first && rival) throw definedTwice(first, rival);
    return first;
  }

  all(cluster: string, kind: string): Definition[] {
    const found = [...this.definitions.values()].flatMap((claims) => claims.at(-1)?.definition ?? []);
    return found.filter((each) => each.cluster === cluster && each.kind === kind);
  }

  has(cluster: string, name: ObjectName): boolean {
    return this.definitions.has(idOf(cluster, name));
  }

  input(cluster: string, name: ObjectName): MadeInput | undefined {
    return this.inputs.get(idOf(cluster, name));
  }

  inputsOn(cluster: string): MadeInput[] {
    return [...this.inputs.values()].filter(({ maker }) => maker.cluster === cluster);
  }

  /** Leaves out the root's own copy of the units in `redefined`. Gives the units of the root that others define as well. */
  private walk(redefined: ReadonlySet<string>): Set<string> {
    for (const map of [this.members, this.definitions, this.inputs]) map.clear();
    const { name, cluster, path } = this.settings;
    this.add(`${cluster}/${path}`, `${this.tool.name}.${name}`, cluster);
    const again: [known: Member, definer: Member][] = [];
    for (const member of this.members.values()) {
      this.addInputs(member);
      for (const [id, wanted, definition] of this.unitsDefinedBy(member)) {
        const known = this.members.get(id);
        if (known) again.push([known, member]);
        if (known?.definition) this.meetAgain(known, definition, member);
        else if (member.parent || !redefined.has(id)) this.add(id, wanted, member.cluster, definition, member);
      }
    }
    const [root, ...units] = this.members.values();
    if (root)
      root.isReplaced = units.some(
        ({ unit, parent, cluster }) => unit?.isRoot && (parent === root || cluster === root.cluster),
      );
    const outside = again.filter(
      ([known, definer]) => !known.parent?.parent && definer.parent && !lineageOf(definer).includes(known),
    );
    const tops = new Set(outside.map(([known]) => known));
    return new Set(outside.flatMap(([{ id }, definer]) => (lineageOf(definer).some((m) => tops.has(m)) ? [] : id)));
  }

  private add(id: string, name: string, home: string, definition?: Definition, parent?: Member): void {
    const reading = this.readings.get(id);
    const unit = reading?.unit;
    const cluster = unit?.cluster ?? home;
    const member = { id, name: appName(name), cluster, definition, unit, parent, reading, children: [], faults: [] };
    this.members.set(id, member);
    parent?.children.push(member);
  }

  /** A unit may render its own definition. Only one that renders the root's folder may render an ancestor's too. */
  private meetAgain(known: Member, definition: Definition, definer: Member): void {
    if (known === definer || !known.definition) return;
    const lineage = lineageOf(definer);
    const repeatsRoot = definer.unit?.isRoot && isSame(known.definition, definition);
    if (lineage.includes(known) && !repeatsRoot) {
      const names = lineage.slice(0, lineage.indexOf(known) + 1).map(({ name }) => name);
      const message = `these units define each other in a circle: ${[...names.toReversed(), known.name].join(' -> ')}`;
      definer.faults.push({ code: 'cycle', message, source: placeOf(definition) });
    } else if (!isSame(known.definition, definition)) {
      const { code, message, source } = definedTwice(known.definition, definition);
      known.faults.push({ code, message, source });
    }
  }

  private addInputs(maker: Member): void {
    const { allowNamespaces } = this.settings;
    for (const object of maker.reading?.contents?.inputs ?? []) {
      const { kind, metadata } = object.resource;
      const name = { kind, name: metadata.name, namespace: metadata.namespace ?? maker.unit?.namespace ?? 'default' };
      // What a unit may not apply is no input for another.
      if (allowNamespaces && !allowNamespaces.some((pattern) => fits(pattern, name.namespace))) continue;
      const confinedTo = maker.unit?.confinedTo;
      if (confinedTo && (kind === 'ClusterRoleBinding' || !confinedTo.includes(name.namespace))) continue;
      const id = idOf(maker.cluster, name);
      if (!this.inputs.get(id)?.maker.parent) this.inputs.set(id, { maker, object, name });
    }
  }

  private unitsDefinedBy(definer: Member): [id: string, name: string, Definition][] {
    if (definer.faults.length > 0) return [];
    const definitions = (definer.reading?.contents?.definitions ?? []).map((object) => definitionOf(object, definer));
    for (const [id, same] of groupBy(definitions, (each) => idOf(each.cluster, each)))
      remember(this.definitions, id, () => []).push(...same.map((definition) => ({ definition, definer })));
    const units = definitions.flatMap((definition): [string, string, Definition][] => {
      const name = this.tool.nameOf(definition, this.settings);
      return name === undefined ? [] : [[idOf(definition.cluster, definition), name, definition]];
    });
    const successor = definer.parent ? undefined : units.find(([id]) => this.readings.get(id)?.unit?.isRoot);
    if (successor) return [successor];
    const limit =
      (lineageOf(definer).length > MAX_DEPTH && `they would be nested over ${MAX_DEPTH} deep`) ||
      (this.members.size + units.length > MAX_UNITS && `the tree would have over ${MAX_UNITS} units`);
    if (!limit || !units[0]) return units;
    definer.faults.push({ code: 'too-large', message: `its units are not read: ${limit}`, source: units[0][2].source });
    return [];
  }
}

export function definitionOf(object: UnitObject, { cluster, unit, reading }: Member): Definition {
  const { kind, metadata } = object.resource;
  const { name, namespace = unit?.namespace ?? 'default' } = metadata;
  const document = object.template ?? { kind, name, path: [] };
  return {
    ...object,
    resource: { ...object.resource, metadata: { ...metadata, namespace } },
    cluster,
    kind,
    namespace,
    name,
    written: { ...document, tree: reading?.files, file: object.source, within: reading?.places },
  };
}
