import { createLogger, LOG_LEVELS, type Logger, type LogLevel } from '../log/logger.js';

/** A logger that loads pino only once a line is due, which in most runs is never. */
export function lazyLogger(level: LogLevel, write: (line: string) => void): { log: Logger; flush(): Promise<unknown> } {
  let loading: Promise<Logger> | undefined;
  let loaded: Logger | undefined;

  const at =
    (name: Exclude<LogLevel, 'silent'>, bound: object): Logger['info'] =>
    (fields, message) => {
      if (LOG_LEVELS.indexOf(name) < LOG_LEVELS.indexOf(level)) return;
      const line = { ...bound, ...fields };
      if (loaded) return loaded[name](line, message);
      loading ??= createLogger(level, write);
      void loading.then((logger) => {
        loaded = logger;
        logger[name](line, message);
      });
    };

  const child = (bound: object): Logger => ({
    trace: at('trace', bound),
    debug: at('debug', bound),
    info: at('info', bound),
    warn: at('warn', bound),
    error: at('error', bound),
    child: (fields) => child({ ...bound, ...fields }),
  });

  return { log: child({}), flush: async () => loading };
}
