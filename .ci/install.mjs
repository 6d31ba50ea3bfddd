// Installs the npm packages when any is missing, so that `npm test` and `npm run demo` work in a fresh clone.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const wanted = Object.keys({ ...dependencies, ...devDependencies });
if (wanted.some((name) => !existsSync(`node_modules/${name}/package.json`))) {
  console.error('Installing npm packages');
  // The npm that runs us passes its own settings on, such as the --global of an install from git.
  const here = ['--global=false', '--location=project', '--prefix=.', '--include=dev', '--dry-run=false'];
  const { status } = spawnSync('npm', ['ci', ...here, '--ignore-scripts', '--no-audit', '--no-fund'], {
    stdio: ['ignore', 2, 2],
  });
  process.exit(status ?? 1);
}
