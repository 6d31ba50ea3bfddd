import { expect, it } from 'vitest';
import { GROUPS } from '../../../src/cli/groups.js';
import { suggest } from '../../../src/cli/shell/suggest.js';
import { VERSION } from '../../../src/model/version.js';
import { configMap, createRepo, mustRun, tempDir, trueup, writeFiles } from '../../support/index.js';
import { pathWithTrueup } from './installed.js';

function project() {
  const repo = createRepo();
  repo.commit({ 'shop/a.yaml': configMap('a'), 'teams/ledger/a.yaml': configMap('a') });
  const config = `cache_dir = "cache"
[sources.main]
url = "${repo.remote}"
[clusters.prod]
[apps.shop]
path = "shop"
[app_sets.teams]
glob = "teams/{team}"
name = "\${team}"
`;
  return {
    cwd: writeFiles(tempDir(), { 'config.toml': config }),
    env: { PATH: pathWithTrueup(), HOME: tempDir(), TERM: 'xterm', SHELL: '/bin/sh' },
  };
}

it.each([
  ['sy', ['sync']],
  ['help comp', ['completion']],
  ['completion z', ['zsh']],
  ['--dry-run sync --allow', ['--allow-empty', '--allow-mass-delete']],
  ['sync --dr', ['--dry-run']],
  ['sync -o j', ['json']],
  ['sync --output=m', ['--output=markdown']],
  ['sync --cluster ', ['cluster-1', 'cluster-2']],
  ['sync --ref main app-1 ', ['app-2']],
  ['sync --ref ', []],
  ['--config other sync ', ['other-1', 'other-2']],
])('completes "%s" to %j', async (line, words) => {
  const names = async (kind, file = kind) => [`${file}-1`, `${file}-2`];
  expect((await suggest(GROUPS, line.split(' '), 'zsh', names)).map(({ word }) => word)).toEqual(words);
});

it.each([
  ['bash', 'bash --norc -i', ''],
  ['zsh', 'zsh -f -i', 'bindkey -e; autoload compinit; compinit -D -u; '],
])('completes a flag, a cluster, an app of a set and a file at the prompt of %s', async (shell, program, prelude) => {
  // Ctrl-A goes to the start of the line, so that the shell prints what Tab made of it.
  const input = `${prelude}source <(trueup completion ${shell})\ntrueup sync --cluster=p\tled\t--pl\tconf\t\x01printf '[%s]' \nexit\n`;
  const args =
    process.platform === 'darwin' ? ['-q', '/dev/null', ...program.split(' ')] : ['-qec', program, '/dev/null'];
  expect(await mustRun('script', args, { ...project(), input })).toContain(
    '[trueup][sync][--cluster=prod][ledger][--plan][config.toml]',
  );
});

it('completes in fish', async () => {
  const script = 'trueup completion fish | source; complete -C "trueup sync "; complete -C "trueup sync --plan conf"';
  expect(await mustRun('fish', ['--no-config', '-c', script], project())).toBe('ledger\nshop\nconfig.toml\n');
});

it('gives the same help for "help COMMAND" as for "COMMAND --help", and suggests a mistyped command', async () => {
  const [help, flag, mistyped] = await Promise.all([
    trueup(['help', 'sync']),
    trueup(['sync', '--help']),
    trueup(['help', 'snyc']),
  ]);
  expect(help).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/--wait.*--dry-run.*Examples:\n {2}trueup /s),
  });
  expect(flag.stdout).toBe(help.stdout);
  expect(mistyped).toMatchObject({ status: 2, stderr: 'error: unknown command "snyc" (did you mean "sync"?)\n' });
});

it('answers --help as it answers help, and --version, with nothing on stderr', async () => {
  const [quick, full, version] = await Promise.all([trueup(['--help']), trueup(['help']), trueup(['--version'])]);
  expect(full).toMatchObject({ status: 0, stdout: quick.stdout, stderr: '' });
  expect(version).toMatchObject({ status: 0, stdout: `${VERSION}\n` });
});
