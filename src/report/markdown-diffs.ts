import { describe } from '../model/resource.js';
import { driftOf, VERIFIED } from './fate.js';
import { clusterNames, contextNote, type FatedChange, type Shared, sourceOf } from './group.js';
import { bytes, fairShare, firstLines } from './markdown-budget.js';
import { code, fenced, htmlCode } from './markup.js';
import { safeLine, safeName, safeText } from './safe.js';
import { capitalized, count } from './words.js';

export interface Entry extends Shared<FatedChange> {
  app: string;
  /** Whether to say who verified it. */
  doubted: boolean;
}

// What an object needs beyond its heading to be worth a fold: a few lines of its diff.
const LEAST_DIFF_BYTES = 240;

interface Fold {
  /** Its size with none of its diff. */
  frame: number;
  diff: number;
  write(room: number): string;
}

function foldOf(entry: Entry): Fold {
  const { first, app, clusters, doubted } = entry;
  const subject = `${capitalized(first.verb)} ${htmlCode(safeName(describe(first)))}`;
  const heading = `${subject} in ${htmlCode(safeName(app))} on ${htmlCode(clusterNames(clusters))}`;
  const remarks = [
    sourceOf(entry) && `From ${code(sourceOf(entry))}`,
    doubted && first.verified !== 'server' && capitalized(VERIFIED[first.verified]),
    ...[driftOf(first), ...(first.notes ?? []).map(safeLine), contextNote(entry)].map((text) => code(text ?? '')),
  ].flatMap((remark) => (remark ? `- ${remark}` : []));
  const diff = safeText(first.diff).replace(/\n$/, '');
  const lines = diff ? diff.split('\n') : [];
  const frame = (body: string, cut: number): string =>
    [
      `<details><summary>${heading}</summary>`,
      remarks.join('\n'),
      body,
      cut && `_${count(cut, 'more line')} not shown._`,
      '</details>',
    ]
      .filter(Boolean)
      .join('\n\n');
  const whole = fenced(diff, 'diff');
  return {
    frame: bytes(frame(whole, lines.length)) - bytes(diff) + 2,
    diff: bytes(diff) + 1,
    write(room) {
      const { kept, cut } = firstLines(lines, room);
      return frame(kept.length ? fenced(kept.join('\n'), 'diff') : '', cut);
    },
  };
}

/** A folded diff for each entry, shortened to fit. When even that is too much, the last entries are only counted. */
export function foldedDiffs(entries: Entry[], room: number): string[] {
  const omission = (amount: number): string =>
    `_${count(amount, 'more diff')} did not fit. The text and JSON outputs have everything._`;
  const all = entries.map(foldOf);
  let left = room - bytes(omission(all.length)) - 2;
  // Naming every object matters more than showing a part of each.
  const least = all.reduce((sum, { frame }) => sum + frame, 0) <= left ? 0 : LEAST_DIFF_BYTES;
  const folds: Fold[] = [];
  let reserved = 0;
  for (const fold of all) {
    reserved += Math.min(fold.diff, least);
    if (fold.frame + reserved > left) break;
    left -= fold.frame;
    folds.push(fold);
  }
  const share = fairShare(
    folds.map(({ diff }) => diff),
    left,
  );
  return [
    ...folds.map((fold) => fold.write(share)),
    ...(folds.length < all.length ? [omission(all.length - folds.length)] : []),
  ];
}
