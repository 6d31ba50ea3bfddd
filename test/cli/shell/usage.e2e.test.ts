import { expect, it } from 'vitest';
import { createSite, trueup } from '../../support/index.js';

it.each(['sync', 'annotate shop cm/a'])('refuses a misspelt --take-over of "%s" as bad usage', async (command) => {
  const run = await trueup([...command.split(' '), '--take-over', 'flx']);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringMatching(/'flx' is invalid.* flux, argocd/) });
});

it.each([
  ['sync', '--plan'],
  ['sync shop', '--repo'],
  ['sync shop --repo . --prune', '--path'],
  ['sync --dry-run', '--save-plan'],
  ['rollback shop', '--to'],
  ['openshift-resources', '--namespace-name'],
])('refuses "%s %s" with an empty value', async (command, flag) => {
  expect(await trueup([...command.split(' '), flag, ''])).toMatchObject({
    status: 2,
    stderr: `error: ${flag} is empty\n`,
  });
});

it('says why a sync did nothing when the config has no apps', async () => {
  const site = await createSite({ app: false });
  expect(await site.run(['sync', '--dry-run'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('has no apps'),
  });
});
