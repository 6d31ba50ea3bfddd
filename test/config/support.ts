import { join } from 'node:path';
import { loadSettings } from '../../src/config/load.js';
import { tempDir, writeFiles } from '../support/scratch.js';

export const SOURCE = '[sources.main]\nurl = "https://git.example.com/deploy.git"\n';

export async function load(content: string | Buffer) {
  const dir = writeFiles(tempDir(), { 'config.toml': content });
  return { dir, settings: await loadSettings(join(dir, 'config.toml')) };
}

/** The error as `LINE: message` lines. */
export async function refusalOf(content: string | Buffer) {
  const error = await load(content).then(
    () => Promise.reject(new Error('the config was accepted')),
    (thrown) => thrown,
  );
  if (error.code !== 'bad-config') throw error;
  const lines = error.message.includes('\n')
    ? error.message.split('\n').slice(1)
    : [`${error.source}: ${error.message}`];
  return lines.map((line) => line.replace(/^.*?config\.toml:/, ''));
}
