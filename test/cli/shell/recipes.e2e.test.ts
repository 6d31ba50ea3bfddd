import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { configMap, createSite, mustRun, ROOT, run, tempDir } from '../../support/index.js';
import { pathWithTrueup } from './installed.js';

const GITHUB = join(ROOT, 'docs/recipes/github-actions.yml');
const github = parse(readFileSync(GITHUB, 'utf8')).jobs;
const gitlab = parse(readFileSync(join(ROOT, 'docs/recipes/gitlab-ci.yml'), 'utf8')).trueup;

/** A pull request that changes an object, and also breaks config.toml to show whose copy is read. */
async function pullRequest() {
  const site = await createSite();
  site.configure({ clusters: { lab: { kubeconfig: undefined } } });
  const base = site.commit({
    'config.toml': readFileSync(site.configFile),
    'app/a.yaml': configMap('web', { colour: 'red' }),
  });
  site.git('checkout', '-qb', 'topic');
  const head = site.commit({ 'config.toml': 'not toml', 'app/a.yaml': configMap('web', { colour: 'blue' }) });
  site.git('checkout', '-q', 'main');
  const env = { PATH: pathWithTrueup(), GIT_CONFIG_GLOBAL: join(site.dir, 'gitconfig') };
  return { site, base, head, env, kubeconfig: site.logins.lab.kubeconfig };
}

const DIFF = /^### trueup diff\n.*\n- +colour: red\n\+ +colour: blue\n/s;
const PLAN = /^### trueup plan\n.*Would create.*\n\+ +colour: blue\n/s;

it('the GitHub recipe passes actionlint', async () => {
  expect(await run('actionlint', [GITHUB])).toMatchObject({ status: 0, said: '' });
});

it('the GitHub recipe diffs without a kubeconfig and plans with one', async () => {
  const { site, head, env, kubeconfig } = await pullRequest();
  const script = github.report.steps.find(({ name }) => name === 'Plan or diff').run;
  async function summary(TRUEUP_KUBECONFIG) {
    const RUNNER_TEMP = tempDir();
    const given = {
      RUNNER_TEMP,
      GITHUB_SHA: head,
      GITHUB_SERVER_URL: 'https://git.example.com',
      GITHUB_STEP_SUMMARY: join(RUNNER_TEMP, 'summary'),
    };
    await mustRun('bash', ['-ec', script], { cwd: site.work, env: { ...env, ...given, TRUEUP_KUBECONFIG } });
    return readFileSync(given.GITHUB_STEP_SUMMARY, 'utf8');
  }
  expect(await summary('')).toMatch(DIFF);
  expect(await summary(readFileSync(kubeconfig, 'utf8'))).toMatch(PLAN);
});

it('the GitLab recipe does the same', async () => {
  const { site, base, head, env, kubeconfig } = await pullRequest();
  const given = {
    CI_SERVER_URL: 'https://git.example.com',
    CI_MERGE_REQUEST_PROJECT_URL: `file://${site.remote.replace(/\.git$/, '')}`,
    CI_MERGE_REQUEST_DIFF_BASE_SHA: base,
    CI_COMMIT_SHA: head,
  };
  async function artifact(TRUEUP_KUBECONFIG) {
    const cwd = tempDir();
    await mustRun('bash', ['-ec', gitlab.script.join('\n')], {
      cwd,
      env: { ...env, ...given, TMPDIR: cwd, TRUEUP_KUBECONFIG },
    });
    return readFileSync(join(cwd, gitlab.artifacts.paths[0]), 'utf8');
  }
  expect(await artifact(undefined)).toMatch(DIFF);
  expect(await artifact(kubeconfig)).toMatch(PLAN);
});
