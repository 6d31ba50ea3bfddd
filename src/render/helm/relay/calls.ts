import { digest } from '../../../manifest/json.js';
import { type Json, listAt, stringAt } from '../../../model/json.js';
import type { GeneratedValue, LookupQuery, RememberedValue } from '../../../model/release.js';
import type { Resource } from '../../../model/resource.js';
import { CA_ARGUMENT, rewriteCalls } from './rewrite.js';

/** A call of a generator, before it has a value. */
export type GeneratorCall = Omit<RememberedValue, 'value' | 'places'>;
export type Generated = GeneratorCall & { value: GeneratedValue };

/** Undefined has Helm generate a new value. */
export type Recall = (call: GeneratorCall, args: Json[]) => GeneratedValue | undefined;

/** What the templates are told in one run of Helm. */
export interface Answers {
  time: string;
  recall: Recall;
  lookup(query: LookupQuery): Promise<Resource[]>;
}

/** Names a call within a run, and the same call in another run of the same chart. */
export function slotOf({ file, line, generator, turn }: GeneratorCall): string {
  return `${file} ${line} ${generator} ${turn}`;
}

export function queryKey({ apiVersion, kind, namespace, name }: LookupQuery): string {
  return JSON.stringify([apiVersion, kind, namespace, name]);
}

/** A CA counts by its certificate alone, since its key may be unknown. */
function argsDigest(generator: string, args: Json[]): string {
  const isSigned = generator.startsWith('genSignedCert');
  return digest(isSigned ? args.with(CA_ARGUMENT, stringAt(args, CA_ARGUMENT, 'Cert') ?? '') : args);
}

/** Answers and records the calls of one run of Helm, which makes them one at a time. */
export class CallLog {
  /** By slot and arguments. A template that is included again repeats its calls, and gets the same values. */
  readonly generated = new Map<string, Generated>();
  readonly lookups = new Map<string, { query: LookupQuery; objects: Resource[] }>();
  readsClock = false;
  /** Why a call failed, which Helm would only pass on as text. */
  failure?: { cause: unknown; query?: LookupQuery };
  private readonly templates: { file: string; turns: Map<string, number> }[] = [{ file: '', turns: new Map() }];
  private awaited?: GeneratorCall;

  constructor(private readonly answers: Answers) {}

  readonly answer = (call: Json[]): Promise<Json> =>
    this.dispatch(call).catch((cause: unknown) => {
      this.failure ??= { cause };
      throw cause;
    });

  private async dispatch([verb, ...args]: Json[]): Promise<Json> {
    const text = (i: number): string => stringAt(args, i) ?? '';
    switch (verb) {
      case 'now':
        this.readsClock = true;
        return this.answers.time;
      case 'rewrite':
        return rewriteCalls(text(0), true);
      case 'lookup':
        return this.lookup({ apiVersion: text(0), kind: text(1), namespace: text(2), name: text(3) });
      case 'recall':
        return this.recall(text(0), text(1), listAt(args, 2));
      case 'generated':
        if (this.awaited) this.record(this.awaited, args[0] as GeneratedValue);
        break;
      case 'enter':
        this.templates.push({ file: text(0), turns: new Map() });
        break;
      case 'leave':
        this.templates.pop();
    }
    return '';
  }

  private async lookup(query: LookupQuery): Promise<Json> {
    const objects = await this.answers.lookup(query).catch((cause: unknown) => {
      this.failure = { cause, query };
      throw cause;
    });
    this.lookups.set(queryKey(query), { query, objects });
    if (query.name) return objects[0] ?? {};
    return { apiVersion: query.apiVersion, kind: `${query.kind}List`, metadata: {}, items: objects };
  }

  /** A list with the value, or an empty one. */
  private recall(generator: string, line: string, args: Json[]): Json {
    const { file = '', turns = new Map<string, number>() } = this.templates.at(-1) ?? {};
    const turn = turns.get(line + generator) ?? 0;
    turns.set(line + generator, turn + 1);
    const call = { generator, args: argsDigest(generator, args), file, line, turn };
    const value = this.generated.get(slotOf(call) + call.args)?.value ?? this.answers.recall(call, args);
    this.awaited = call;
    if (value === undefined) return [];
    this.record(call, value);
    return [value];
  }

  private record(call: GeneratorCall, value: GeneratedValue): void {
    this.generated.set(slotOf(call) + call.args, { ...call, value });
  }
}
