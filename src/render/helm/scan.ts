import { eachLeaf } from '../../model/leaves.js';
import { type ChartFiles, chartsIn } from './archive.js';
import { GENERATOR_NAMES, REWRITTEN_NAMES } from './relay/rewrite.js';

/** What a chart may do, going by its text. Values and other files count too, since `tpl` can render them. */
export interface ChartScan {
  /** A values schema refers to an address or a file, which helm would fetch. Also when we cannot tell. */
  hasExternalSchema: boolean;
  generates: boolean;
  /** It reads `.Release.Revision`, `.IsInstall` or `.IsUpgrade`. */
  readsRevision: boolean;
  readsApis: boolean;
  /** Plain `helm template` would not render it as an install or an upgrade does, or not the same way twice. */
  needsRelay: boolean;
}

const REVISION =
  /\.(IsInstall|IsUpgrade|Revision)\b|\b(to\w+|index|get|range.*) \$?\.Release\b(?!\.)|\.Release *\| *to/;

function hasExternalRef(schema: Buffer): boolean {
  let found = false;
  const text = schema
    .toString()
    .replace(/^\ufeff/, '')
    .trim();
  try {
    eachLeaf(JSON.parse(text || '{}'), (value, path) => {
      const key = String(path.at(-1));
      if (/^\$(ref|dynamicRef|recursiveRef)$/.test(key)) found ||= !String(value).startsWith('#');
      if (key === '$schema')
        found ||= !/^https?:\/\/json-schema\.org\/(draft[-/][\d-]+\/)?schema#?$/.test(String(value));
    });
    return found;
  } catch {
    return true;
  }
}

export function scanChart(chart: ChartFiles, values: Buffer[]): ChartScan {
  const files = chartsIn(chart).flatMap((one) => [...one.files]);
  const texts = [...files.flatMap(([name, bytes]) => (/^crds\/|\.md$/.test(name) ? [] : bytes)), ...values]
    .filter((bytes) => bytes.includes('{{'))
    .map(String);
  const mentions = (pattern: RegExp): boolean => texts.some((text) => pattern.test(text));
  // The name as a word of its own, followed by what can follow a function. A match in plain text costs only time.
  const calls = (names: ReadonlySet<string>): boolean =>
    mentions(new RegExp(`(?<![\\w.$/])(${[...names].join('|')})(?=[\\s)|}]|\\.[A-Z])`));
  const [readsRevision, readsApis] = [mentions(REVISION), mentions(/\bCapabilities\b(?!\.(Kube|Helm)Version)/)];
  return {
    hasExternalSchema: files.some(([name, bytes]) => name.includes('values.schema.json') && hasExternalRef(bytes)),
    generates: calls(GENERATOR_NAMES),
    readsRevision,
    readsApis,
    needsRelay: readsRevision || readsApis || calls(REWRITTEN_NAMES),
  };
}
