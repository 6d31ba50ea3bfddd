import { equal, type Json, type JsonObject, listAt, stringAt } from '../../model/json.js';
import { withValue } from '../../model/paths.js';
import { UsageError } from '../../model/problem.js';
import { didYouMean } from '../../model/suggest.js';
import { fits } from '../../model/wildcard.js';
import { type ContainerLocation, containersIn } from './pod-template.js';

/** A change to some containers of a pod template. */
export interface ContainerEdit {
  /** Such as `Set LOG_LEVEL`. It never includes a variable's value, which may be secret. */
  summary: string;
  /** Patterns that must each match a container. */
  names: string[];
  /** What a container is to have: its image, or with `variable` that one's value. Undefined removes the variable. */
  changesTo(container: ContainerLocation): { variable?: string; to: string | undefined }[];
  /** The variables that must stay as they are in a container that `-c` leaves out. */
  keeps: string[];
}

function splitAtEquals(argument: string): [string, string?] {
  const equals = argument.indexOf('=');
  return equals < 0 ? [argument] : [argument.slice(0, equals), argument.slice(equals + 1)];
}

function distinct<V>(pairs: [string, V][]): Map<string, V> {
  const repeated = pairs.find(([name], i) => pairs.findIndex(([other]) => other === name) < i);
  if (repeated) throw new UsageError('usage', `${repeated[0]} is given twice`);
  return new Map(pairs);
}

function parseVariable(argument: string, index: number): [string, string | undefined] {
  const [left, value] = splitAtEquals(argument);
  const name = value === undefined ? left.slice(0, -1) : left;
  if ((value === undefined && !left.endsWith('-')) || !/^[ -~]+$/.test(name)) {
    // Name the argument by its position, since its text may be part of a secret.
    throw new UsageError('usage', `variable ${index + 1} must be KEY=VALUE, or KEY- to remove it`);
  }
  return [name, value];
}

export function withEnv(container: JsonObject, variables: Map<string, string | undefined>): JsonObject {
  const old = listAt(container, 'env');
  const nameOf = (entry: Json): string => stringAt(entry, 'name') ?? '';
  const kept = old.flatMap((entry): Json[] => {
    const [name, value] = [nameOf(entry), variables.get(nameOf(entry))];
    if (!variables.has(name)) return [entry];
    // The server stores an empty value as none.
    if (value === '' && equal(entry, { name })) return [entry];
    return value === undefined ? [] : [{ name, value }];
  });
  const added = [...variables].filter(([name, value]) => value !== undefined && !old.map(nameOf).includes(name));
  const env = [...kept, ...added.map(([name, value]) => ({ name, value }))];
  return env.length + old.length === 0 ? container : withValue(container, ['env'], env.length > 0 ? env : undefined);
}

/** With no names: every container but the init containers. */
export function envEdit(assignments: string[], names: string[]): ContainerEdit {
  const variables = distinct(assignments.map(parseVariable));
  const keys = [...variables.keys()];
  const isChosen = ({ name, init }: ContainerLocation): boolean =>
    names.length > 0 ? names.some((pattern) => fits(pattern, name)) : !init;
  const [set, unset] = [true, false].map((has) =>
    keys.filter((key) => (variables.get(key) !== undefined) === has).join(', '),
  );
  return {
    summary: set && unset ? `Set ${set} and unset ${unset}` : set ? `Set ${set}` : `Unset ${unset}`,
    names,
    changesTo: (place) => (isChosen(place) ? [...variables].map(([variable, to]) => ({ variable, to })) : []),
    keeps: names.length > 0 ? keys : [],
  };
}

function parseImageAssignment(argument: string): [string, string] {
  const [name, image] = splitAtEquals(argument);
  if (name && image && /^[!-~]+$/.test(image)) return [name, image];
  throw new UsageError('usage', `"${argument}" must be CONTAINER=IMAGE, with no spaces; * stands for every container`);
}

export function imageEdit(assignments: string[]): ContainerEdit {
  const images = distinct(assignments.map(parseImageAssignment));
  const imageFor = (name: string): string | undefined =>
    images.get(name) ?? [...images].findLast(([pattern]) => fits(pattern, name))?.[1];
  return {
    summary: `Set image ${assignments.join(', ')}`,
    names: [...images.keys()],
    changesTo: ({ name }) => (imageFor(name) ? [{ to: imageFor(name) }] : []),
    keeps: [],
  };
}

export function checkContainerNames(edit: ContainerEdit, object: JsonObject, owner: string): void {
  const known = containersIn(object).map(({ name }) => name);
  const unknown = edit.names.find((pattern) => !known.some((name) => fits(pattern, name)));
  if (unknown === undefined) return;
  const message = `${owner} has no container "${unknown}"${didYouMean(unknown, known)}; it has ${known.join(', ')}`;
  throw new UsageError('unknown-container', message);
}
