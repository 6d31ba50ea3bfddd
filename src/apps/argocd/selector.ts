// A Kubernetes label selector.
import * as z from 'zod/mini';
import type { StringMap } from '../../model/resource.js';
import { fields } from '../units/fields.js';
import { text, textMap, texts } from './schema.js';

export const expressions = z.array(
  z.extend(fields({ values: texts }), { key: text, operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']) }),
);

export const selector = fields({ matchLabels: textMap, matchExpressions: expressions });

type Selector = z.output<typeof selector>;

export function selects({ matchLabels = {}, matchExpressions = [] }: Selector, labels: StringMap): boolean {
  const labelled = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(matchLabels).every(([key, value]) => labelled(key) === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = labelled(key);
      const holds = operator.endsWith('In') ? value !== undefined && values.includes(value) : value !== undefined;
      return holds === (operator === 'In' || operator === 'Exists');
    })
  );
}
