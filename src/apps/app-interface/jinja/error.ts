/** A fault in a template. The statement that was running adds its line. */
export class TemplateError extends Error {
  constructor(
    message: string,
    public line?: number,
  ) {
    super(message);
  }
}

export function fail(message: string): never {
  throw new TemplateError(message);
}
