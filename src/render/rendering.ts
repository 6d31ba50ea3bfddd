import type { Rendering } from '../model/app.js';
import { mergePins } from '../model/pin.js';
import { problemOf } from '../model/problem.js';

export function merged(parts: Partial<Rendering>[]): Rendering {
  const pins = mergePins(...parts.map((part) => part.pins));
  const release = parts.find((part) => part.release)?.release;
  return {
    ...(pins.length > 0 && { pins }),
    ...(release && { release }),
    resources: parts.flatMap((part) => part.resources ?? []),
    errors: parts.flatMap((part) => part.errors ?? []),
    warnings: parts.flatMap((part) => part.warnings ?? []),
  };
}

export function failed(error: unknown): Rendering {
  return {
    resources: [],
    errors: (error instanceof AggregateError ? error.errors : [error]).map(problemOf),
    warnings: [],
  };
}
