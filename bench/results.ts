import { table } from '../src/report/table.js';
import type { Sample, Target } from './types.js';

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

function figure(value: number, unit = ''): string {
  if (Number.isNaN(value)) return '-';
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))}${unit}`;
}

/** The samples of one case, by row. A figure that has no sample is NaN. */
export class Results {
  readonly samples = new Map<string, Sample[]>();

  add(name: string, sample: Sample): void {
    this.samples.set(name, [...(this.samples.get(name) ?? []), sample]);
  }

  private values(name: string, field: keyof Sample): number[] {
    return (this.samples.get(name) ?? []).flatMap((sample) => sample[field] ?? []);
  }

  median(name: string, field: keyof Sample = 'seconds'): number {
    return median(this.values(name, field));
  }

  ratio(above: string, below: string, field: keyof Sample = 'seconds'): number {
    return this.median(above, field) / this.median(below, field);
  }

  /** The most in any sample of these rows. */
  most(field: keyof Sample, ...names: string[]): number {
    const values = names.flatMap((name) => this.values(name, field));
    return values.length > 0 ? Math.max(...values) : Number.NaN;
  }

  private range(name: string): string {
    const values = this.values(name, 'seconds');
    return values.length > 1 ? `${figure(Math.min(...values))}-${figure(Math.max(...values))}` : '-';
  }

  toString(): string {
    const runs = [...this.samples].filter(([name]) => this.values(name, 'count').length === 0);
    const rows = runs.map(([name, samples]) => [
      name,
      figure(this.median(name), ' s'),
      this.range(name),
      figure(this.median(name, 'cpu'), ' s'),
      String(samples.length),
      figure(this.median(name, 'requests')),
      figure(this.most('mib', name), ' MiB'),
    ]);
    return table(['run', 'median', 'range', 'CPU', 'samples', 'requests', 'peak memory'], rows, false);
  }
}

export function verdictOf({ value, atLeast, atMost }: Target): 'met' | 'MISSED' | 'not measured' | '' {
  if (Number.isNaN(value)) return 'not measured';
  if (atLeast === undefined && atMost === undefined) return '';
  return value >= (atLeast ?? value) && value <= (atMost ?? value) ? 'met' : 'MISSED';
}

export function targetTable(targets: Target[]): string {
  const rows = targets.map((target) => {
    const { what, value, unit, atLeast, atMost } = target;
    const bound = atLeast !== undefined ? `>= ${atLeast}${unit}` : atMost !== undefined ? `<= ${atMost}${unit}` : '';
    return [what, figure(value, unit), bound, verdictOf(target)];
  });
  return table(['figure', 'measured', 'target', 'verdict'], rows, false);
}
