import { redact } from '../../log/secrets.js';
import { toYaml } from '../../manifest/print.js';
import { INSTANCE_LABEL, LAST_APPLIED, MARK } from '../../model/marks.js';
import { type Resource, without } from '../../model/resource.js';
import { masked } from './mask.js';
import { DECLARED_PULL_SECRETS } from './quirks/pull-secrets.js';

const HIDDEN = new Set<string>([INSTANCE_LABEL, LAST_APPLIED, DECLARED_PULL_SECRETS, ...Object.values(MARK)]);
// Past this, finding the shortest diff takes longer than anyone would read it.
const MOST_EDITS = 2000;

/** The object without the metadata that the server changes on its own. */
export function comparable(resource: Resource): Resource {
  const { managedFields, resourceVersion, generation, uid, creationTimestamp, selfLink, ...metadata } =
    resource.metadata;
  return { ...resource, metadata };
}

/** Like `comparable`, and without trueup's own labels and annotations (its "marks"). */
export function withoutMarks(resource: Resource): Resource {
  const { metadata } = comparable(resource);
  return {
    ...resource,
    metadata: {
      ...metadata,
      labels: without(metadata.labels, HIDDEN),
      annotations: without(metadata.annotations, HIDDEN),
    },
  };
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

function wholesale(before: string[], after: string[]): string {
  const range = (lines: string[]): string => `${Math.min(lines.length, 1)},${lines.length}`;
  const signed = (lines: string[], sign: string): string => ['', ...lines].join(`\n${sign}`);
  return `@@ -${range(before)} +${range(after)} @@${signed(before, '-')}${signed(after, '+')}`;
}

/** Unified hunks between two states of an object, with secrets masked. */
export async function diffOf(
  before: Resource | undefined,
  after: Resource | undefined,
  secretAt?: readonly string[],
): Promise<string> {
  const show = (resource: Resource | undefined, other: Resource | undefined, label: string): string =>
    resource ? toYaml(masked(withoutMarks(resource), secretAt, other && { other, label })) : '';
  const [old, fresh] = [show(before, after, 'before'), show(after, before, 'after')];
  if (old === fresh) return '';
  const patch =
    old &&
    fresh &&
    (await import('diff')).structuredPatch('', '', old, fresh, '', '', { context: 3, maxEditLength: MOST_EDITS });
  if (!patch) return redact(wholesale(linesOf(old), linesOf(fresh)));
  const hunks = patch.hunks.map((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  return redact(hunks.flat().join('\n'));
}
