import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/process.js';

const manual = readdirSync(join(ROOT, 'docs'), { recursive: true })
  .filter((file) => file.endsWith('.md'))
  .map((file) => join('docs', file));

function proseOf(page) {
  return readFileSync(join(ROOT, page), 'utf8').replace(/^ *(`{3,}).*?^ *\1$/gms, '');
}

/** As GitHub makes them: a heading that comes again gets a number. */
function anchorsOf(page) {
  const slugs = [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((each) => each === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

function linksOf(page) {
  return [...proseOf(page).matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

test('every relative link leads to a file, and to a heading of it when it names one', () => {
  const links = ['README.md', 'CONTRIBUTING.md', ...manual].flatMap(linksOf);
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(links.some(({ anchor }) => anchor)).toBe(true);
  expect(broken).toEqual([]);
});

test('the README leads to every page of the manual', () => {
  expect(linksOf('README.md').map(({ target }) => target)).toEqual(expect.arrayContaining(manual));
});
