import type { Problem } from '../../model/problem.js';
import { painter } from '../../report/paint.js';
import { problemText } from '../../report/text.js';

export function problemLines(label: 'error' | 'warning', problems: Problem[], colour: boolean): string[] {
  const tag = painter(colour)(label === 'error' ? 'red' : 'yellow', `${label}:`);
  return problems.map((problem) => `${tag} ${problemText(problem)}`);
}
