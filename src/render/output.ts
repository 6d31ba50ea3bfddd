import type { YamlDialect } from '../manifest/dialect.js';
import { resourcesOf } from '../manifest/load.js';
import { type Document, parseDocuments } from '../manifest/parse.js';
import { decodeText } from '../manifest/text.js';
import type { Rendering } from '../model/app.js';
import type { Json } from '../model/json.js';
import { type Problem, problemOf, TrueupError } from '../model/problem.js';
import { merged } from './rendering.js';
import { type Substitution, substitutedResources } from './substitute.js';
import { unfilledResources } from './unfilled.js';

interface OutputReader {
  /** The file behind a line of the output. */
  sourceAt(line: number): string;
  /** A document as it is to be applied, and its own file if it names one; undefined to leave it out. */
  adapt(value: Json): { value: Json; source?: string } | undefined;
  substitution?: Substitution;
  /** The caller fills variables in later. */
  unfilled?: boolean;
  dialect?: YamlDialect;
}

/** What a program printed. Its line numbers mean nothing to the user, so none is passed on. */
export async function readOutput(
  output: Buffer,
  { sourceAt, adapt, substitution, unfilled, dialect }: OutputReader,
): Promise<Rendering> {
  const withSourceLine = (problem: Problem): Problem & { source: string } => ({
    ...problem,
    source: sourceAt(Number(/:(\d+)$/.exec(problem.source ?? '')?.[1] ?? 0)),
  });
  let parsed: { documents: Document[]; warnings: Problem[] };
  try {
    parsed = await parseDocuments(decodeText(output, 'output'), 'output', undefined, dialect);
  } catch (error) {
    const { code, message, source } = withSourceLine(problemOf(error));
    throw new TrueupError(code, `in what it renders to, ${message}`, source);
  }
  const parts = parsed.documents.map((document) => {
    const adapted = adapt(document.value);
    if (!adapted) return {};
    const [documents, file] = [[{ value: adapted.value, line: 0 }], adapted.source ?? sourceAt(document.line)];
    const asWritten = (): Rendering =>
      unfilled ? unfilledResources(adapted.value, file) : resourcesOf(documents, file);
    const part = substitution ? substitutedResources(documents, file, substitution) : asWritten();
    return { ...part, resources: part.resources.map(({ resource, source }) => ({ resource, source })) };
  });
  return merged([...parts, { warnings: parsed.warnings.map(withSourceLine) }]);
}
