/** Whether `text` fits a pattern in which `*` stands for anything. */
export function fits(pattern: string, text: string): boolean {
  return fitsPattern(pattern)(text);
}

/** The same, made once for many texts. */
export function fitsPattern(pattern: string): (text: string) => boolean {
  if (!pattern.includes('*')) return (text) => pattern === text;
  const parts = pattern.split('*').map((part) => part.replace(/[^\w]/g, '\\$&'));
  const expression = new RegExp(`^${parts.join('.*')}$`, 's');
  return (text) => expression.test(text);
}
