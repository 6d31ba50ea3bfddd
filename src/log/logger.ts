import { printable } from './printable.js';
import { redactAll } from './secrets.js';

export const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

type Write = (fields: object, message: string) => void;

/** The part of pino that we use. */
export interface Logger {
  trace: Write;
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
  child(fields: object): Logger;
}

const drop: Write = () => {};

export const silentLogger: Logger = {
  trace: drop,
  debug: drop,
  info: drop,
  warn: drop,
  error: drop,
  child: () => silentLogger,
};

/** JSON lines, redacted as the last step so that no caller can forget. */
export async function createLogger(level: LogLevel, write: (line: string) => void): Promise<Logger> {
  const { default: pino } = await import('pino');
  const logger: Logger = pino<never>(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name }) },
    },
    { write: (line: string) => write(printable(redactAll(line))) },
  );
  return logger;
}
