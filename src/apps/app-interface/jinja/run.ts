import { didYouMean } from '../../../model/suggest.js';
import { attributeAlone } from './access.js';
import { Budget } from './budget.js';
import { type Builtin, builtin, table } from './builtin.js';
import { fail, WithheldError } from './error.js';
import { FUNCTIONS, qontractFilters } from './functions.js';
import { HTML_FILTERS } from './html-filters.js';
import { LAYOUT_FILTERS } from './layout-filters.js';
import { type Apply, higherFilters, LIST_FILTERS } from './list-filters.js';
import { SCALAR_FILTERS } from './scalar-filters.js';
import { TESTS } from './tests.js';
import { asString, Undefined, type Value } from './values.js';

const DEEPEST = 400;

/** A value, and whether a secret went into it. */
export interface Tracked<T = Value> {
  value: T;
  secret: boolean;
}

export interface Scope {
  names: Map<string, Tracked>;
  parent?: Scope;
}

/**
 * The state of one rendering. It follows secrets by counting reads: whatever was computed while the count rose is
 * secret too, however it was transformed.
 */
export class Run extends Budget {
  /** A secret chose a branch or went into a value in place, so any part of the output may tell of it. */
  secretAffectsAll = false;
  private secretReads = 0;
  private mutations = 0;
  private depth = 0;
  private readonly filters: Map<string, Builtin>;

  constructor(parseYaml: (text: string) => Value) {
    super();
    this.filters = table({
      ...SCALAR_FILTERS,
      ...LIST_FILTERS,
      ...HTML_FILTERS,
      ...LAYOUT_FILTERS,
      attr: builtin('name', (subject, name) => attributeAlone(subject, asString(name), this)),
      ...higherFilters(this.apply),
      ...qontractFilters(parseYaml),
    });
  }

  readonly apply: Apply = (kind, name, subject, positional, named) => {
    const known = kind === 'filter' ? this.filters : TESTS;
    const act = known.get(name) ?? fail(`the ${kind} "${name}" is not supported${didYouMean(name, known.keys())}`);
    this.weigh([subject, positional, new Map(named)]);
    return this.weigh(this.nested(() => act(subject, positional, named)));
  };

  lookup(name: string, innermost: Scope): Value {
    for (let scope: Scope | undefined = innermost; scope; scope = scope.parent) {
      const tracked = scope.names.get(name);
      if (tracked?.secret) this.readSecret();
      if (tracked) return tracked.value;
    }
    return FUNCTIONS.get(name) ?? new Undefined(`"${name}" is undefined`);
  }

  readSecret(): void {
    this.secretReads++;
  }

  mutated(): void {
    this.mutations++;
  }

  /** Computes a value and tells whether a secret went into it. */
  follow<T>(compute: () => T): Tracked<T> {
    const { secretReads, mutations } = this;
    try {
      const value = compute();
      const secret = this.secretReads > secretReads;
      if (secret && this.mutations > mutations) this.secretAffectsAll = true;
      return { value, secret };
    } catch (error) {
      if (this.secretAffectsAll || this.secretReads > secretReads) throw new WithheldError();
      throw error;
    }
  }

  /** Computes what decides which statements run. */
  decide<T>(compute: () => T): T {
    const { value, secret } = this.follow(compute);
    if (secret) this.secretAffectsAll = true;
    return value;
  }

  nested<T>(compute: () => T): T {
    if (++this.depth > DEEPEST) fail('the template recurses too deeply');
    this.spend(2);
    const value = compute();
    this.depth--;
    return value;
  }
}
