import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

export function launchChromium(): Promise<Browser> {
  const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find((file) => existsSync(file));
  if (!executablePath) throw new Error('the dashboard is tested in Chromium: put it on PATH, or set CHROMIUM');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

export const until = (read) => expect.poll(read, { timeout: 90_000, interval: 25 });

/** Opens a page that fails its test on a script error, a policy violation or a request to another origin. */
export async function visit(browser: Browser, url: string, options = {}): Promise<Page> {
  const page = await browser.newPage(options);
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  const response = await page.goto(url);
  expect(response?.headers()['content-security-policy']).toMatch(/^default-src 'none';(?!.*unsafe)/);
  return page;
}
