// Gives an app the versions of the charts that another one fetches too.
import { posix } from 'node:path';
import type { App } from '../../model/app.js';
import { at, type Json, listAt, objectAt, stringAt } from '../../model/json.js';
import type { Pin } from '../../model/pin.js';
import { TrueupError } from '../../model/problem.js';
import { sha256 } from '../../sources/mount.js';
import type { Draft } from '../search/draft.js';
import { documentsIn, inside, put } from '../search/field.js';
import { refusal, type Search, type Trial } from '../search/index.js';
import type { Candidate } from '../search/values.js';

/** The chart that TO fetches, by its address, and what FROM has of it. */
interface ChartWant {
  name: string;
  release: Pin;
}

function chartsOf({ pins = [] }: App): Pin[] {
  return pins.filter(({ kind }) => kind === 'chart');
}

/** Each may take the chart from a mirror of its own, so the name decides where the address does not. */
export function chartsInCommon(from: App, to: App): ChartWant[] {
  return chartsOf(to).flatMap(({ name }) => {
    const same = chartsOf(from).filter((pin) => pin.name === name);
    const found =
      same.length > 0 ? same : chartsOf(from).filter((pin) => posix.basename(pin.name) === posix.basename(name));
    const versions = (pins: Pin[]): string[] => [...new Set(pins.map(({ version }) => version))].sort();
    const own = versions(chartsOf(to).filter((pin) => pin.name === name));
    if (!found[0] || (own.length > 1 && own.join() === versions(found).join())) return [];
    if (versions(found).length === 1 && own.length === 1) return [{ name, release: found[0] }];
    const message = `the chart ${name} is used at ${own.join(' and ')}, and could become ${versions(found).join(' or ')}: edit its versions by hand`;
    throw new TrueupError('ambiguous-value', message);
  });
}

/** Says why the app does not have the chart that the release has. */
export function chartMismatch(app: App, { name, release }: ChartWant): string | undefined {
  const pin = chartsOf(app).find((each) => each.name === name);
  if (pin?.version !== release.version) return `the chart ${name} would be at ${pin?.version}, not ${release.version}`;
  const isOther = name === release.name && pin.digest && release.digest && pin.digest !== release.digest;
  return isOther
    ? `the chart ${name} ${release.version} was published again, and is not the one that proved healthy`
    : undefined;
}

/** The `digest` of a Chart.lock: of both lists as Go's JSON, whose fields have this order. */
function lockDigest(listed: Json[], locked: Json[]): string {
  const keys = ['name', 'version', 'repository', 'condition', 'tags', 'enabled', 'import-values', 'alias'];
  const sorted = (value: Json | undefined): unknown =>
    Array.isArray(value)
      ? value.map(sorted)
      : objectAt(value)
        ? Object.fromEntries(Object.entries(value ?? {}).sort())
        : value;
  const asGo = (dependency: Json): unknown =>
    Object.fromEntries(
      keys.flatMap((key) => {
        const value = at(dependency, key) ?? '';
        return key === 'repository' || (value && String(value) !== '') ? [[key, sorted(value)]] : [];
      }),
    );
  const text = JSON.stringify([listed.map(asGo), locked.map(asGo)]);
  return `sha256:${sha256(text.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`))}`;
}

/** For a chart in git that lists the fetched one as a dependency. Its Chart.lock is kept as `helm dependency build` accepts it. */
async function dependencyEdits(draft: Draft, folder: string, { name, release }: ChartWant): Promise<Candidate[]> {
  const withVersion = (list: Json | undefined): Json[] =>
    listAt(list).map((each) =>
      stringAt(each, 'name') === posix.basename(name) ? { ...objectAt(each), version: release.version } : each,
    );
  const [chart] = await documentsIn(draft, posix.join(folder, 'Chart.yaml'));
  if (!chart) return [];
  const field = inside(chart, ['dependencies']);
  const listed = withVersion(field.value);
  async function write(): Promise<Draft> {
    const edited = await field.write(listed);
    const [lock] = await documentsIn(edited, posix.join(folder, 'Chart.lock'));
    if (!lock?.value) return edited;
    const locked = withVersion(at(lock.value, 'dependencies'));
    return lock.write(put(put(lock.value, ['dependencies'], locked), ['digest'], lockDigest(listed, locked)));
  }
  return listed.length > 0 ? [{ field, draft: write }] : [];
}

export async function setChartVersion(search: Search, { draft, app }: Trial, want: ChartWant): Promise<Trial> {
  const why = chartMismatch(app, want);
  if (!why) return { draft, app };
  const { version } = want.release;
  if (chartsOf(app).some((pin) => pin.name === want.name && pin.version === version))
    throw new TrueupError('not-healthy', why);
  const { chart, chartVersions, settings } = await search.fieldsIn(draft);
  const candidates = [
    // A registry's tag spells "+" as "_".
    ...chartVersions.flatMap((field) =>
      [...new Set([version, version.replace('+', '_')])].map((text) => ({ field, draft: () => field.write(text) })),
    ),
    ...(chart?.folder === undefined ? [] : await dependencyEdits(draft, chart.folder, want)),
  ];
  const result = await search.choose(candidates, (rendered) => {
    const fault = chartMismatch(rendered, want);
    return fault ? { fault } : 'good';
  });
  if (!Array.isArray(result)) return result;
  const otherwise = settings.includes('helm.version')
    ? `it is helm.version in config.toml, which no commit can change. Set it to ${version} there, and promote again`
    : 'no file of the app that trueup can edit has it';
  throw refusal(`the version of the chart ${want.name}`, result, otherwise);
}
