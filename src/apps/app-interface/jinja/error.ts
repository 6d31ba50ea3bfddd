/** A fault in a template. The statement that was running adds its line. */
export class TemplateError extends Error {
  constructor(
    message: string,
    public line?: number,
  ) {
    super(message);
  }
}

/** Takes the place of an error whose message could quote a secret. */
export class WithheldError extends TemplateError {
  constructor() {
    super('this failed while it handled a value from the secret store, so the details are withheld');
  }
}

export function fail(message: string): never {
  throw new TemplateError(message);
}
