import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { type Address, hrefOf } from './address.js';
import { LiveContext } from './live.js';
import { Age, Badge, Notice, ProblemNotice } from './parts.js';
import { Account } from './session.js';

const CONNECTION = {
  connecting: ['plain', 'Connecting'],
  live: ['good', 'Live'],
  lost: ['bad', 'Disconnected'],
} as const;

const MOST_ERRORS = 5;

function stored(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {
    // Where storage is blocked, the choice lasts as long as the page.
  }
}

export function restoreTheme(): void {
  stored((storage) => {
    document.documentElement.dataset.theme = storage.getItem('theme') ?? '';
  });
}

/** Follows the system until the reader chooses otherwise, and again once they choose what the system does. */
function switchTheme(): void {
  const { dataset } = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const wanted = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
  const theme = wanted === system ? '' : wanted;
  dataset.theme = theme;
  stored((storage) => storage.setItem('theme', theme));
}

export function Header({ address }: { address: Address }): VNode {
  const { about, connection } = useContext(LiveContext);
  const [tone, label] = CONNECTION[connection];
  const isStages = address.view === 'stages' && !address.app;
  return (
    <header>
      <div>
        <a href={hrefOf({})} class="brand">
          <img src="dashboard/icon.svg" alt="" />
          <span>trueup</span>
        </a>
        <nav class="views" aria-label="Views">
          <a href={hrefOf({})} aria-current={isStages ? undefined : 'page'}>
            Apps
          </a>
          <a href={hrefOf({ view: 'stages' })} aria-current={isStages ? 'page' : undefined}>
            Stages
          </a>
        </nav>
        <span class="about">
          {about && about.instance !== 'default' && <Badge tone="plain">{about.instance}</Badge>}
          {about?.dryRun && <Badge tone="warn">Dry run</Badge>}
        </span>
        <span role="status" class={`mark ${tone}`}>
          {label}
        </span>
        <Account />
        <button type="button" class="theme" aria-label="Switch between light and dark" onClick={switchTheme} />
      </div>
    </header>
  );
}

/** What concerns every app. */
export function Notices(): VNode {
  const { about, connection, heardAt } = useContext(LiveContext);
  const errors = (about?.errors ?? []).map((error) => <ProblemNotice key={error.subject} tone="bad" problem={error} />);
  return (
    <div class="stack">
      {connection === 'lost' && (
        <Notice tone="bad" label="Disconnected">
          The daemon does not answer. Trying again.
          {about && (
            <>
              {' What you see is from '}
              <Age time={new Date(heardAt).toISOString()} />.
            </>
          )}
        </Notice>
      )}
      {errors.slice(0, MOST_ERRORS)}
      {errors.length > MOST_ERRORS && (
        <details class="card">
          <summary>{`${errors.length - MOST_ERRORS} more`}</summary>
          <div class="stack padded">{errors.slice(MOST_ERRORS)}</div>
        </details>
      )}
      {about?.lacks.map(({ code, message }) => (
        <Notice key={code} tone="plain" label="Partial view">
          {message}
        </Notice>
      ))}
    </div>
  );
}
