// What the benchmark needs to run another tool's controllers beside a lab.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../../src/model/json.js';
import type { Resource } from '../../src/model/resource.js';
import type { Admin } from '../admin.js';
import { until } from '../daemon.js';
import type { Lab } from '../lab.js';
import type { Site } from '../site.js';
import type { Bench } from '../types.js';

/** The apps are the folders `app/NAME` of the site's repository. */
export interface Stage {
  bench: Bench;
  lab: Lab;
  site: Site;
  apps: string[];
  programs: Programs;
}

/** Installs a tool and starts it. Gives the step before each release, which is not timed, and which gives the step that is. */
export type Controller = (stage: Stage) => Promise<(isFirst: boolean) => Promise<() => Promise<void>>>;

const TICKS_A_SECOND = 100;

/** A tool's long-running programs. Their figures come from Linux's /proc. */
export class Programs {
  private readonly children: ChildProcess[] = [];
  private failure?: Error;
  private said = '';
  private readonly kill = (): void => {
    for (const child of this.children) child.kill('SIGKILL');
  };

  constructor() {
    process.on('exit', this.kill);
  }

  start([program = '', ...args]: string[], cwd: string, env: NodeJS.ProcessEnv = {}): void {
    const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, HOME: cwd, TMPDIR: cwd, ...env } });
    for (const output of [child.stdout, child.stderr]) {
      output.on('data', (text) => {
        this.said = (this.said + text).slice(-4000);
      });
    }
    child.on('exit', (status) => {
      this.failure ??= new Error(`${program} exited with ${status}:\n${this.said}`);
    });
    this.children.push(child);
  }

  /** Fails if one of them ends meanwhile. */
  until(what: string, look: () => unknown): Promise<void> {
    return until(what, () => (this.failure ? Promise.reject(this.failure) : look()), { everyMs: 20 }).catch((error) => {
      throw this.failure ?? new Error(`${error.message}:\n${this.said}`);
    });
  }

  private sum(file: string, figure: (text: string) => number): number {
    return this.children.reduce((sum, { pid }) => sum + figure(readFileSync(`/proc/${pid}/${file}`, 'utf8')), 0);
  }

  /** Seconds so far, with those of the programs that they have run. */
  cpu(): number {
    const times = (stat: string): string[] => stat.replace(/.*\) /, '').split(' ').slice(11, 15);
    return this.sum('stat', (stat) => times(stat).reduce((sum, ticks) => sum + Number(ticks), 0)) / TICKS_A_SECOND;
  }

  /** The sum of their peaks. */
  mib(): number {
    return this.sum('status', (status) => Number(/^VmHWM:\s+(\d+)/m.exec(status)?.[1])) / 1024;
  }

  /** Until they use next to no CPU time. */
  settled(): Promise<void> {
    return this.until('the controllers to come to rest', async () => {
      const before = this.cpu();
      await sleep(3000);
      return this.cpu() - before < 0.1;
    });
  }

  async stop(): Promise<void> {
    const running = this.children.filter((child) => child.exitCode === null && child.signalCode === null);
    const ended = running.map((child) => once(child, 'exit'));
    this.kill();
    process.off('exit', this.kill);
    await Promise.all(ended);
  }
}

/** With no schema, which spares the server the validation of the real ones. */
export async function defineKinds(
  admin: Admin,
  apiVersion: string,
  plurals: Record<string, string>,
  status = false,
): Promise<void> {
  const [group = '', version = ''] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const subresources: JsonObject = status ? { status: {} } : {};
  for (const [kind, plural] of Object.entries(plurals)) {
    const versions = [{ name: version, served: true, storage: true, schema, subresources }];
    const definition: Resource = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
    };
    await admin.create([definition]);
    await until(`${kind} to be served`, () => admin.request('GET', `/apis/${apiVersion}/${plural}`).catch(() => false));
  }
}
