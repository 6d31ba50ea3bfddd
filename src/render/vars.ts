import { TrueupError } from '../model/problem.js';
import type { StringMap } from '../model/resource.js';
import { didYouMean } from '../model/suggest.js';

const REFERENCE = /\$\$\{|\$\{([^{}]*)\}/g;

/** Fills in `${name}` and `${name:=default}`; `$${` is a literal `${`. What is filled in is not looked at again. */
export function expand(text: string, vars: StringMap): string {
  if (!text.includes('${')) return text;
  return text.replace(REFERENCE, (whole, body: string | undefined) => {
    if (body === undefined) return '${';
    const [, name = body, fallback] = /^([\w.-]+?):[=-](.*)$/s.exec(body) ?? [];
    const value = Object.hasOwn(vars, name) ? vars[name] : undefined;
    const chosen = fallback === undefined ? value : value || fallback;
    if (chosen !== undefined) return chosen;
    throw new TrueupError('undefined-variable', `${whole} is not defined${didYouMean(name, Object.keys(vars))}`);
  });
}
