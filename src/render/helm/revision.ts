// Which revision of its release a chart is rendered as. It is first rendered as the current one, with all that it saw and
// generated then. Only if that gives other objects is there something to deliver, and the chart is rendered as the next.
import { digest } from '../../manifest/json.js';
import type { Desired, ReleaseHost, Rendering } from '../../model/app.js';
import { type Problem, TrueupError } from '../../model/problem.js';
import type { HelmRelease, ReleaseMemory, ReleaseRevision, RememberedValue } from '../../model/release.js';
import { describe, isSecret } from '../../model/resource.js';
import { type Draft, type DraftRequest, draft, generatedIn, outputDigest } from './draft.js';
import { type Carried, fieldsToCarry, generatedFields, withCarried } from './generated/carry.js';
import { isExpiring, isPerRevision, recallByPlace, recallBySlot, valuesToRemember } from './generated/keep.js';
import { LiveObjects } from './generated/live.js';
import type { Place } from './generated/places.js';
import { recallFromLive } from './generated/recover.js';
import type { Lookups } from './lookups.js';
import { readTemplated } from './output.js';
import { type Recall, slotOf } from './relay/calls.js';
import type { RunChart } from './run.js';

export const FIRST_REVISION: ReleaseRevision = { revision: 1, isInstall: true };

interface RevisionRequest {
  run: RunChart;
  host: ReleaseHost;
  lookups: Lookups;
  name: string;
  namespace: string;
  /** As in `ReleaseRecord`. */
  input: string;
  renew: boolean;
  readsRevision: boolean;
}

export interface RenderedRevision {
  rendering: Rendering;
  /** What it takes to render it again. */
  draft: Pick<Draft, 'revision' | 'time' | 'lookup' | 'calls'>;
}

/** The revision that is on the cluster, if there is one, and the one that the next delivery makes. */
export async function revisionsOn(
  host: ReleaseHost,
  name: string,
  namespace: string,
): Promise<{ current?: ReleaseRevision; next: ReleaseRevision; helm?: HelmRelease }> {
  const helm = await host.helmRelease(name, namespace);
  // Before trueup counted revisions, it rendered every chart as an install.
  const own = host.record ?? (host.hasObjects ? FIRST_REVISION : undefined);
  const current = own ?? (helm && { revision: helm.revision, isInstall: helm.revision === 1 });
  const revision = Math.max(own?.revision ?? 0, helm?.revision ?? 0) + 1;
  const isInstall = !helm && !host.installed && (own?.isInstall ?? true);
  return { current, next: { revision, isInstall }, helm: own ? undefined : helm };
}

/** A chart may refuse to be what it is not, such as an install with an upgrade's values. */
export function unlessRefused(error: unknown): undefined {
  if (!(error instanceof TrueupError) || error.code !== 'helm-failed') throw error;
}

function notice(code: string, { desired, field }: Pick<Place, 'desired' | 'field'>, text: string): Problem {
  const { kind, metadata } = desired.resource;
  return { code, message: `${describe({ kind, ...metadata })}: ${field.name} ${text}`, source: desired.source };
}

interface Kept {
  earlier?: RememberedValue[];
  carried?: Carried;
  notices?: Problem[];
  inherited?: boolean;
}

class Revisions {
  private readonly live: LiveObjects;
  private readonly now = new Date().toISOString();

  constructor(private readonly request: RevisionRequest) {
    this.live = new LiveObjects((resource) => request.host.live(resource));
  }

  async render(): Promise<RenderedRevision> {
    const { host, name, namespace, input, renew } = this.request;
    const memory = await host.memory();
    const { record, frozen } = host;
    if (record && memory?.revision === record.revision) {
      const mustRenew = renew && record.input !== input && memory.values.length > 0 && !frozen;
      const same = mustRenew ? undefined : await this.repeat(record, memory);
      if (same) return same;
      if (frozen) return this.changedInPlace(record, memory);
    }
    const { current, next, helm } = await revisionsOn(host, name, namespace);
    if (memory) return this.upgrade(next, memory);
    // A chart that generated nothing until now has nothing to read back.
    const recovers = !record || !!record.secret;
    return (current && (await this.resume(current, helm, recovers))) ?? this.adopt(next, recovers && !renew);
  }

  private draft(request: Omit<DraftRequest, 'namespace'>): Promise<Draft> {
    return draft(this.request.run, { ...request, namespace: this.request.namespace });
  }

  /** The current revision, if the chart still renders to it. */
  private async repeat(revision: ReleaseRevision, memory: ReleaseMemory): Promise<RenderedRevision | undefined> {
    const { run, lookups, host } = this.request;
    const { time } = memory;
    const lookup = lookups.reader((key) => memory.ownObjects[key]);
    const again = await run(revision, () => ({ time, lookup, recall: recallBySlot(memory.values) })).catch(
      unlessRefused,
    );
    if (!again || outputDigest(again.rendering) !== memory.output) return undefined;
    const marked = again.rendering.resources.map((desired, i) => ({ ...desired, ...memory.marks[i] }));
    const rendering = { ...again.rendering, resources: withCarried(marked, memory.carried).resources };
    const repeated = { revision, time, lookup, calls: again.calls };
    return this.withRelease(rendering, repeated, () => memory, { inherited: host.record?.inherited }, memory);
  }

  /** Other objects under the current revision, to compare and never to apply. */
  private async changedInPlace(revision: ReleaseRevision, memory: ReleaseMemory): Promise<RenderedRevision> {
    const changed = await this.draft({
      revision,
      time: memory.time,
      lookup: this.request.lookups.reader((key) => memory.ownObjects[key]),
      keep: async () => () => recallBySlot(memory.values),
    });
    return this.finish(changed, { carried: memory.carried });
  }

  /** The next revision, with the remembered values. */
  private async upgrade(revision: ReleaseRevision, memory: ReleaseMemory): Promise<RenderedRevision> {
    const { lookups, renew } = this.request;
    const expiring = memory.values.filter(({ value }) => isExpiring(value, Date.parse(this.now)));
    const earlier = renew ? [] : memory.values.filter((value) => !expiring.includes(value));
    const next = await this.draft({
      revision,
      time: this.now,
      lookup: lookups.reader(),
      keep:
        async ({ calls, places }) =>
        () =>
          recallByPlace(earlier, calls, places),
    });
    const held = new Set(memory.values.flatMap(({ places }) => places.map(([id]) => id)));
    const notices = renew ? [] : this.renewals(next, ({ id }) => held.has(id));
    return this.finish(next, { earlier, carried: renew ? [] : memory.carried, notices });
  }

  /** With nothing remembered: the current revision, if the values on the cluster make the chart render to it. */
  private async resume(
    revision: ReleaseRevision,
    helm: HelmRelease | undefined,
    recovers: boolean,
  ): Promise<RenderedRevision | undefined> {
    const { lookups, host } = this.request;
    const inherited = !helm && (!host.record || host.record.inherited);
    // In an inherited revision `lookup` found nothing.
    const lookup = lookups.reader(inherited ? () => [] : undefined);
    const keep = recovers ? this.fromLive(true) : nothingKept;
    const found = await this.draft({ revision, time: this.now, lookup, keep }).catch(unlessRefused);
    if (!found) return undefined;
    const toCarry = recovers ? await this.toCarry(found, () => true) : [];
    const result = await this.finish(found, { carried: toCarry.map(({ pair }) => pair), inherited });
    const { rendering } = result;
    if (!rendering.release || host.frozen) return result;
    const isAsLive = (desired: Desired): boolean =>
      generatedFields(desired).every((field) => {
        const texts = this.live.texts(desired, field);
        return texts.length === 0 || texts.includes(field.text);
      });
    const isCurrent = helm ? await matchesManifest(rendering, helm) : await host.isDelivered(rendering);
    return isCurrent && rendering.resources.filter((desired) => !isHook(desired)).every(isAsLive) ? result : undefined;
  }

  /** With nothing remembered: the next revision, or the first, with the values that are on the cluster. */
  private async adopt(revision: ReleaseRevision, recovers: boolean): Promise<RenderedRevision> {
    const { lookups } = this.request;
    const keep = recovers ? this.fromLive(false) : nothingKept;
    const next = await this.draft({ revision, time: this.now, lookup: lookups.reader(), keep });
    if (!recovers) return this.finish(next, {});
    // If every value was found, a field that differs does so because git has changed.
    const someUnplaced = generatedIn(next.calls).some((call) => !next.places.has(slotOf(call)));
    const toCarry = someUnplaced ? await this.toCarry(next, ({ resource }) => isSecret(resource)) : [];
    const notices = [
      ...this.renewals(next, ({ desired, field }) => this.live.texts(desired, field).length > 0),
      ...toCarry.map((place) =>
        notice('not-applied', place, 'keeps its live value, since the random part of it cannot be told from the rest'),
      ),
    ];
    return this.finish(next, { carried: toCarry.map(({ pair }) => pair), notices });
  }

  private fromLive(isSameRevision: boolean): DraftRequest['keep'] {
    return async ({ calls, places }) => {
      await this.live.load([...places.values()].flat().map(({ desired }) => desired));
      const kept = calls.filter((call) => isSameRevision || !isPerRevision(call, places.get(slotOf(call)) ?? []));
      return () => recallFromLive(kept, places, this.live);
    };
  }

  private async toCarry(
    { rendering, places }: Draft,
    may: (desired: Desired) => boolean,
  ): Promise<ReturnType<typeof fieldsToCarry>> {
    const resources = rendering.resources.filter((desired) => desired.volatileAt && may(desired));
    await this.live.load(resources);
    return fieldsToCarry(resources, [...places.values()].flat(), this.live);
  }

  /** A warning for each new value that takes the place of an older one. */
  private renewals({ calls, places, kept, renewedCas }: Draft, wasHeld: (place: Place) => boolean): Problem[] {
    return generatedIn(calls).flatMap((call) => {
      const found = places.get(slotOf(call)) ?? [];
      const place = found.find(wasHeld);
      if (!place || kept.has(slotOf(call)) || isPerRevision(call, found)) return [];
      const why =
        typeof call.value !== 'object'
          ? `the old one does not fit what ${call.generator} is now given`
          : renewedCas.size > 0
            ? "something new must be signed, and the old CA's key is not on the cluster"
            : 'the old certificate is near its end, or has other names or another CA';
      return notice('generated-anew', place, `is generated anew, with all its copies: ${why}`);
    });
  }

  private async finish(done: Draft, kept: Kept): Promise<RenderedRevision> {
    if (!done.varies && !this.request.readsRevision) return { rendering: done.rendering, draft: done };
    const { resources, used } = withCarried(done.rendering.resources, kept.carried ?? []);
    const marks = resources.flatMap(({ volatileAt, secretAt }, i) =>
      volatileAt || secretAt ? [[i, { ...(volatileAt && { volatileAt }), ...(secretAt && { secretAt }) }]] : [],
    );
    const memoryWith = (ownObjects: ReleaseMemory['ownObjects']): ReleaseMemory => ({
      revision: done.revision.revision,
      time: done.time,
      output: done.output,
      values: valuesToRemember(generatedIn(done.calls), done.places, kept.earlier ?? []),
      ownObjects,
      carried: used,
      marks: Object.fromEntries(marks),
    });
    return this.withRelease({ ...done.rendering, resources }, done, memoryWith, kept);
  }

  private async withRelease(
    rendering: Rendering,
    done: RenderedRevision['draft'],
    memoryWith: (ownObjects: ReleaseMemory['ownObjects']) => ReleaseMemory,
    { inherited, notices }: Kept,
    stored?: ReleaseMemory,
  ): Promise<RenderedRevision> {
    const { lookups, namespace, input, host } = this.request;
    const { pinned, ownObjects } = await lookups.divide(done.calls, rendering.resources, namespace, stored?.ownObjects);
    const { revision, isInstall } = done.revision;
    const record = {
      revision,
      isInstall,
      input,
      lookups: pinned,
      secret: host.secret,
      ...(inherited && { inherited }),
    };
    return {
      rendering: {
        ...rendering,
        release: {
          record,
          memory: memoryWith(ownObjects),
          isNew: !stored || host.record?.secret !== host.secret,
          notices,
        },
      },
      draft: done,
    };
  }
}

export async function nothingKept(): Promise<() => Recall> {
  return () => () => undefined;
}

function isHook({ resource }: Desired): boolean {
  return resource.metadata.annotations?.['helm.sh/hook'] !== undefined;
}

/** A release's manifest has neither hooks nor crds/, so CRDs are left out on both sides. */
async function matchesManifest(rendering: Rendering, { manifest }: HelmRelease): Promise<boolean> {
  const outline = ({ resources }: Rendering): string =>
    resources
      .filter((desired) => !isHook(desired) && desired.resource.kind !== 'CustomResourceDefinition')
      .map(({ resource }) => digest(resource))
      .sort()
      .join();
  const released = await readTemplated(Buffer.from(manifest), (name) => name).catch(() => undefined);
  return !!released && outline(released) === outline(rendering);
}

/** The rendering has a `release` unless the chart turned out to give the same objects whenever it has the same files. */
export function renderRevision(request: RevisionRequest): Promise<RenderedRevision> {
  return new Revisions(request).render();
}
