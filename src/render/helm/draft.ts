// Renders a chart as a given revision, with the generated values that it should keep, and finds the fields to mask.
import { digest } from '../../manifest/json.js';
import type { Desired, Rendering } from '../../model/app.js';
import { equal, stringAt, toPointer } from '../../model/json.js';
import { changedPaths } from '../../model/paths.js';
import { TrueupError } from '../../model/problem.js';
import type { ReleaseRevision } from '../../model/release.js';
import { isSecret } from '../../model/resource.js';
import { markDerivedSecrets, matchObjects } from '../../secrets/sops/derived.js';
import { markSecretValues } from '../../secrets/sops/trace.js';
import { type Place, partsOf, placesOf } from './generated/places.js';
import { alteredSecret, secretsLookedUp } from './lookups.js';
import { type Answers, type CallLog, type Generated, type Recall, slotOf } from './relay/calls.js';
import { CA_ARGUMENT } from './relay/rewrite.js';
import type { Replaced, Run, RunChart } from './run.js';

// A day, an hour, a minute and a second, so that a timestamp differs whatever its format.
const PROBE_AHEAD_MS = 90_061_000;

/** A run in which every generated value is new. It shows where each ends up. */
export interface Probe {
  calls: Generated[];
  places: Map<string, Place[]>;
}

export interface DraftRequest extends Pick<Answers, 'time' | 'lookup'> {
  revision: ReleaseRevision;
  /** The release's. */
  namespace: string;
  /** Gives a maker of `Recall`s, since one that has given a value away does not give it again. */
  keep(probe: Probe): Promise<() => Recall>;
}

export interface Draft extends Run, Pick<DraftRequest, 'revision' | 'time' | 'lookup'> {
  places: Probe['places'];
  /** A hash of the objects as Helm rendered them. */
  output: string;
  /** Whether the same files could give other objects another time. */
  varies: boolean;
  /** The slots whose values are not new. */
  kept: Set<string>;
  /** The certificates of the CAs that had to sign something, and were renewed because their keys are unknown. */
  renewedCas: Set<string>;
}

export function outputDigest({ resources }: Rendering): string {
  return digest(resources.map(({ resource }) => resource));
}

export function generatedIn({ generated }: CallLog): Generated[] {
  return [...generated.values()];
}

/** Renders a draft again with other files or lookups. Each call gets the value that it had, whatever its arguments now are. */
export async function rerender(
  run: RunChart,
  { revision, time, lookup, calls }: Pick<Draft, 'revision' | 'time' | 'lookup' | 'calls'>,
  replaced: Replaced,
): Promise<Rendering> {
  const values = new Map(generatedIn(calls).map((call) => [slotOf(call), call.value]));
  return (await run(revision, () => ({ time, lookup, recall: (call) => values.get(slotOf(call)) }), replaced))
    .rendering;
}

/** Marks what differs from the probe. A generated value is as likely to be a password as anything that was decrypted. */
function markGenerated({ rendering, calls }: Run, probe: Run): Desired[] {
  const matchOf = matchObjects(rendering.resources, probe.rendering.resources);
  const texts = generatedIn(calls).flatMap(({ value }) => partsOf(value).map(([, text]) => text));
  return rendering.resources.flatMap((desired) => {
    const match = matchOf(desired);
    if (!match) return markSecretValues([desired], texts);
    const volatileAt = changedPaths(desired.resource, match).map(toPointer);
    if (volatileAt.length === 0) return desired;
    const inData = (pointer: string): boolean => isSecret(desired.resource) && /^\/(data|stringData)\//.test(pointer);
    const secretAt = volatileAt.filter((pointer) => !inData(pointer) && pointer !== '/metadata/name');
    return { ...desired, volatileAt, ...(secretAt.length > 0 && { secretAt }) };
  });
}

/** Marks what came from a Secret that was looked up, as it is or derived. */
async function markLookedUp(run: RunChart, real: Run, resources: Desired[], request: DraftRequest): Promise<Desired[]> {
  const secrets = secretsLookedUp(real.calls);
  if (secrets.length === 0) return resources;
  const lookup: Answers['lookup'] = async (query) => (await request.lookup(query)).map(alteredSecret);
  return markDerivedSecrets(markSecretValues(resources, secrets), new Map([['', { text: Buffer.alloc(0) }]]), () =>
    rerender(run, { ...request, calls: real.calls, lookup }, []),
  );
}

/** Runs with the values to keep. A kept CA whose key is unknown can sign nothing new, and is renewed with all that it signed. */
async function runKeeping(
  run: RunChart,
  { revision, time, lookup }: Pick<DraftRequest, 'revision' | 'time' | 'lookup'>,
  makeRecall: () => Recall,
  renewedCas = new Set<string>(),
): Promise<Run & Pick<Draft, 'kept' | 'renewedCas'>> {
  const kept = new Set<string>();
  const renewedBefore = renewedCas.size;
  const answers = (): Answers => {
    const remembered = makeRecall();
    const recall: Recall = (call, args) => {
      const value = remembered(call, args);
      if (typeof value === 'object' && renewedCas.has(value.Cert)) return undefined;
      if (value !== undefined) kept.add(slotOf(call));
      else if (stringAt(args, CA_ARGUMENT, 'Key') === '') {
        renewedCas.add(stringAt(args, CA_ARGUMENT, 'Cert') ?? '');
        throw new TrueupError('helm-failed', 'the chart signs a certificate with a CA that has no key');
      }
      return value;
    };
    return { time, lookup, recall };
  };
  try {
    return { ...(await run(revision, answers)), kept, renewedCas };
  } catch (error) {
    if (renewedCas.size === renewedBefore) throw error;
    return runKeeping(run, { revision, time, lookup }, makeRecall, renewedCas);
  }
}

export async function draft(run: RunChart, request: DraftRequest): Promise<Draft> {
  const { revision, time, lookup } = request;
  const later = new Date(Date.parse(time) + PROBE_AHEAD_MS).toISOString();
  const probe = await run(revision, () => ({ time: later, lookup, recall: () => undefined }));
  const calls = generatedIn(probe.calls);
  const places = placesOf(probe.rendering.resources, calls, request.namespace);
  const real =
    calls.length > 0 || probe.calls.readsClock
      ? await runKeeping(run, request, await request.keep({ calls, places }))
      : { ...probe, kept: new Set<string>(), renewedCas: new Set<string>() };
  const resources = await markLookedUp(run, real, markGenerated(real, probe), request);
  const output = outputDigest(real.rendering);
  // Two throws of a die may agree.
  const agreesByChance = generatedIn(real.calls).some(({ value }, i) => equal(value, calls[i]?.value));
  const varies =
    output !== outputDigest(probe.rendering) || agreesByChance || real.calls.readsClock || real.calls.lookups.size > 0;
  return { ...real, rendering: { ...real.rendering, resources }, revision, time, lookup, places, output, varies };
}
