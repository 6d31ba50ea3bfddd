import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { renderTemplate } from '../../src/apps/app-interface/jinja/index.js';
import { TrueupError } from '../../src/model/problem.js';
import { SecretReader, textIn } from '../../src/secrets/store.js';
import { listFixture } from '../apps/app-interface/fixture.js';

test('a template reads from a store that answers later, also at a path that another secret names', async () => {
  const [values, reads] = [{ pointer: 'db', db: 'password' }, []];
  const reader = new SecretReader({
    async read(path) {
      reads.push(path);
      await setImmediate();
      if (path === 'locked') throw new TrueupError('secret-unreadable', 'it is locked');
      return values[path] && { values: new Map([['k', Buffer.from(values[path])]]), version: '7' };
    },
  });
  const secret = (path, key) => reader.get(path) && textIn(reader.get(path), key);
  const render = async (text) => {
    const request = { text, file: 't.j2', dialect: 'jinja2', variables: new Map(), secret };
    return (await reader.run(() => renderTemplate(request))).pieces.map(({ value }) => value).join('');
  };
  expect(await render('{{ vault(vault("pointer", "k"), "k") }} {{ vault("db", "k") }}')).toBe('password password');
  await expect(render('{{ vault("locked", "k") }}')).rejects.toThrow('it is locked');
  await expect(render('{{ vault("absent", "k") }}')).rejects.toThrow('has no "k" at "absent"');
  expect(reads).toEqual(['pointer', 'db', 'locked', 'absent']);
  expect([reader.pinOf('db'), reader.pinOf('absent')]).toEqual([
    { kind: 'secret', name: 'db', version: '7' },
    undefined,
  ]);
});

test('an app pins its tree and the secrets that it read', async () => {
  const { apps, url } = await listFixture();
  const app = apps['dev vault-secrets/shop'];
  const { pins, revision } = await app.resolve({});
  expect(pins).toEqual([{ kind: 'git', name: url, version: revision }]);
  expect(app.pins).toEqual([{ kind: 'secret', name: 'shop/dev/db', version: 'unversioned' }]);
});
