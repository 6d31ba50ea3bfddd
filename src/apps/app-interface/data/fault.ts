import type { Path } from '../../../model/json.js';

/** A spot in a file. Its line is looked up only when there is something to report. */
export interface FilePosition {
  file: string;
  path: Path;
  line?: number;
}

/**
 * Something wrong in the tree. It is thrown by whatever reads the field that it is about, so a fault blocks exactly
 * what depends on it, and a field that is broken can never be taken for one that is absent.
 */
export class Fault extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly place: FilePosition,
  ) {
    super(message);
  }
}

export function attempt<T>(read: () => T): T | Fault {
  try {
    return read();
  } catch (error) {
    if (error instanceof Fault) return error;
    throw error;
  }
}

/** Undefined when it is broken. For callers to whom broken and absent are the same. */
export function ifValid<T>(read: () => T): T | undefined {
  const value = attempt(read);
  return value instanceof Fault ? undefined : value;
}

export function invalidateField(record: object, key: string, fault: Fault): void {
  Object.defineProperty(record, key, {
    configurable: true,
    get() {
      throw fault;
    },
  });
}

export function within(place: FilePosition, ...steps: Path): FilePosition {
  return { file: place.file, path: [...place.path, ...steps] };
}
