import { type Alias, isAlias, isMap, isScalar, isSeq, type Pair, type ParsedNode, type YAMLMap } from 'yaml';
import { entriesOf, isObject, type Json, type JsonObject, setOwn } from '../model/json.js';
import { MAX_DEPTH, overLimit, TOO_DEEP } from './limits.js';
import type { Reading } from './reading.js';
import type { Span } from './split.js';
import { ScalarReader } from './yaml-scalar.js';
import { composeTree, hintFor } from './yaml-tree.js';

type Entry = Pair<ParsedNode, ParsedNode | null>;

/** Where each member of a mapping or list starts, as an offset into the file. */
export type Places = WeakMap<object, Map<string, number>>;

interface Anchor {
  node: ParsedNode;
  /** Absent while its own value is being read. */
  value?: Json;
}

class GeneralReader {
  private readonly anchors = new Map<string, Anchor>();
  private readonly scalars: ScalarReader;

  constructor(
    private readonly reading: Reading,
    private readonly span: Span,
    private readonly places?: Places,
  ) {
    this.scalars = new ScalarReader(reading, span);
  }

  private offsetOf(node: ParsedNode): number {
    return this.span.start + node.range[0];
  }

  private refuse(node: ParsedNode, message: string): never {
    throw this.reading.error(`${message}${hintFor(this.span.source)}`, this.offsetOf(node));
  }

  private place(parent: object, step: string | number, offset: number | undefined): void {
    if (offset !== undefined) this.places?.set(parent, (this.places.get(parent) ?? new Map()).set(`${step}`, offset));
  }

  value(node: ParsedNode | null, depth: number, inFlow: boolean): Json {
    if (isAlias(node)) return this.copy(this.anchorOf(node).value ?? null, depth, node);
    this.reading.budget.spend();
    if (!node) return null;
    this.checkTag(node);
    const anchor = this.define(node);
    if (isScalar(node)) {
      if (inFlow) this.checkFlowScalar(node);
      anchor.value = this.scalars.value(node);
    } else {
      this.checkDepth(depth, node);
      const flow = inFlow || node.flow === true;
      anchor.value = isMap(node) ? this.mapping(node, depth, flow) : this.sequence(node.items, depth, flow);
    }
    return anchor.value;
  }

  private checkDepth(depth: number, node: ParsedNode): void {
    if (depth >= MAX_DEPTH) throw overLimit(TOO_DEEP, this.reading.placeAt(this.offsetOf(node)));
  }

  private checkTag(node: ParsedNode): void {
    if (node.tag && !this.reading.dialect.allowsTag(node.tag))
      this.refuse(node, 'the tag is not supported here; a value that starts with "!" needs quotes');
  }

  /** Where kubectl and the YAML standard read the same text differently, it is refused. */
  private checkFlowScalar(node: ParsedNode): void {
    if (!isScalar(node) || node.type !== 'PLAIN') return;
    const [start, end] = node.range;
    const { source } = this.span;
    if (end > start && (/[?:]/.test(source.charAt(start)) || /^:[,[\]{}]/.test(source.slice(end, end + 2)))) {
      this.refuse(node, 'inside brackets, a value that starts with "?" or ":" or ends with ":" needs quotes');
    }
  }

  private define(node: ParsedNode): Anchor {
    const anchor: Anchor = { node };
    if (node.anchor === undefined) return anchor;
    if (!/^[\w-]+$/.test(node.anchor)) this.refuse(node, 'a value that starts with "&" needs quotes');
    this.anchors.set(node.anchor, anchor);
    return anchor;
  }

  private anchorOf(alias: Alias.Parsed): Anchor {
    const anchor = this.anchors.get(alias.source);
    if (!anchor) this.refuse(alias, 'an alias has no anchor before it; a value that starts with "*" needs quotes');
    if (anchor.value === undefined) this.refuse(alias, 'an alias is inside its own anchor');
    return anchor;
  }

  /** Each use of an anchor gets its own copy, so that a change to one place cannot show in another. */
  private copy(value: Json, depth: number, alias: ParsedNode): Json {
    this.reading.budget.spendOnAlias(typeof value === 'string' ? value.length : 0);
    if (typeof value !== 'object' || value === null) return value;
    this.checkDepth(depth, alias);
    const copy = Array.isArray(value) ? value.map((item) => this.copy(item, depth + 1, alias)) : {};
    for (const [key, member] of isObject(value) ? entriesOf(value) : []) {
      this.reading.budget.spendOnAlias(key.length);
      setOwn(copy, key, this.copy(member, depth + 1, alias));
    }
    const places = this.places?.get(value);
    if (places) this.places?.set(copy, places);
    return copy;
  }

  private sequence(nodes: ParsedNode[], depth: number, inFlow: boolean): Json[] {
    const items: Json[] = [];
    for (const node of nodes) {
      this.place(items, items.length, this.offsetOf(node));
      items.push(this.value(node, depth + 1, inFlow));
    }
    return items;
  }

  private key(written: ParsedNode, inFlow: boolean): string {
    const node = isAlias(written) ? this.anchorOf(written).node : written;
    if (!isScalar(node)) this.refuse(written, 'a key cannot be a mapping or a list');
    this.checkTag(node);
    if (inFlow) this.checkFlowScalar(written);
    if (written.anchor) this.value(written, 0, inFlow);
    const key = this.scalars.key(node);
    if (isAlias(written)) this.reading.budget.spendOnAlias(key.length);
    return key;
  }

  /** Unlike the standard's, kubectl's `<<` overrides the keys before it, which are in `own`. */
  private merge(object: JsonObject, own: Set<string>, { key, value }: Entry, depth: number, inFlow: boolean): void {
    const merged = this.value(value, depth, inFlow);
    for (const from of isSeq(value) && Array.isArray(merged) ? merged.toReversed() : [merged]) {
      if (!isObject(from)) this.refuse(key, '"<<" takes a mapping or a list of mappings');
      for (const [name, member] of entriesOf(from)) {
        if (own.has(name) && !this.reading.dialect.mergeOverrides) continue;
        setOwn(object, name, member);
        this.place(object, name, this.places?.get(from)?.get(name));
      }
    }
  }

  private mapping(node: YAMLMap.Parsed, depth: number, inFlow: boolean): JsonObject {
    const object: JsonObject = {};
    const [seen, repeated] = [new Set<string>(), new Set<string>()];
    for (const entry of node.items) {
      // The library would drop whatever follows a "? " key without a colon.
      if (entry.srcToken?.value && !entry.value) this.refuse(entry.key, 'not valid YAML: a colon is missing');
      if (isScalar(entry.key) && this.scalars.isMergeKey(entry.key)) {
        this.merge(object, seen, entry, depth, inFlow);
        continue;
      }
      const key = this.key(entry.key, inFlow);
      if (seen.has(key)) this.reading.duplicate(key, this.offsetOf(entry.key), repeated.add(key), depth);
      seen.add(key);
      this.place(object, key, this.offsetOf(entry.key));
      setOwn(object, key, this.value(entry.value, depth + 1, inFlow));
    }
    return object;
  }
}

/** Any one YAML document, in the reading's dialect. With `places`, it also notes where everything stands. */
export function readAnyYaml(reading: Reading, span: Span, places?: Places): Json {
  return new GeneralReader(reading, span, places).value(composeTree(reading, span), 0, false);
}
