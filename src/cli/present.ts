import type { Outcome } from '../model/outcome.js';
import { jsonReport } from '../report/json.js';
import { markdownReport } from '../report/markdown.js';
import { fenced } from '../report/markup.js';
import type { ReportOptions } from '../report/summary.js';
import { textReport } from '../report/text.js';
import type { OutputFormat, View } from './command.js';

export interface Format {
  output: OutputFormat;
  colour: boolean;
}

export function presentView(view: View, { output, colour }: Format): string {
  if (output === 'json') return jsonReport({ version: 1, ok: true, errors: [], ...view.json });
  if (output === 'text') return view.text(colour);
  return view.markdown?.() ?? fenced(view.text(false).trimEnd());
}

export function presentOutcome(
  outcome: Outcome,
  format: Format,
  options: ReportOptions & { preface?: View } = {},
): string {
  if (format.output === 'json') return jsonReport({ ...outcome, ...options.preface?.json, ...outcome });
  const preface = options.preface ? `${presentView(options.preface, format).trimEnd()}\n\n` : '';
  if (format.output === 'text') return preface + textReport(outcome, { ...options, colour: format.colour });
  return preface + markdownReport(outcome, { ...options, taken: Buffer.byteLength(preface) });
}
