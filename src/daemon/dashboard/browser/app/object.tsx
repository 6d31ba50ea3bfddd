import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ObjectEvent, TreeNode } from '../../../inspect/types.js';
import type { AppPage } from '../../wire.js';
import { type Address, endpoint, hrefOf } from '../address.js';
import { useTicks } from '../live.js';
import { Age, Badge, WhenLoaded } from '../parts.js';
import { useRemote } from '../remote.js';

const EVENTS_REFRESH_MS = 15_000;

function Events({ about }: { about: Address }): VNode {
  const loaded = useRemote<ObjectEvent[]>(endpoint('object-events', about), useTicks(EVENTS_REFRESH_MS));
  return (
    <WhenLoaded loaded={loaded}>
      {(events) =>
        events.length === 0 ? (
          <p class="muted">None. A cluster keeps Events for about an hour.</p>
        ) : (
          <ul class="events">
            {events.map(({ time, isWarning, reason, message, count }, index) => (
              <li key={index} class="event">
                <Badge tone={isWarning ? 'warn' : 'plain'}>{reason}</Badge>
                <span>{message}</span>
                <small>
                  {count > 1 && `${count} times, last `}
                  <Age time={time} />
                </small>
              </li>
            ))}
          </ul>
        )
      }
    </WhenLoaded>
  );
}

function LogText({ about, version }: { about: Address; version: number }): VNode {
  const loaded = useRemote<{ text: string }>(endpoint('log', about), version);
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, box.current.scrollHeight), [loaded.value]);
  return (
    <WhenLoaded loaded={loaded}>
      {({ text }) =>
        text ? (
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
          <pre class="log" tabIndex={0} ref={box}>
            {/* biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours are noise here */}
            {text.replace(/\u001b\[[\d;]*m|\r(?=\n)/g, '')}
          </pre>
        ) : (
          <p class="muted">The log is empty.</p>
        )
      }
    </WhenLoaded>
  );
}

function Log({ about, address, containers }: { about: Address; address: Address; containers: string[] }): VNode {
  const [version, setVersion] = useState(0);
  const container = containers.find((name) => name === address.container) ?? containers[0];
  const { previous } = address;
  const choice = (label: string, to: Address, isChosen: boolean): VNode => (
    <a key={label} href={hrefOf({ ...address, ...to })} aria-current={isChosen ? 'true' : undefined}>
      {label}
    </a>
  );
  return (
    <>
      <div class="chips">
        {containers.length > 1 && (
          <nav class="switch" aria-label="Container">
            {containers.map((name) => choice(name, { container: name }, name === container))}
          </nav>
        )}
        <nav class="switch" aria-label="Run">
          {choice('This run', { previous: undefined }, !previous)}
          {choice('Before the restart', { previous: '1' }, !!previous)}
        </nav>
        <button type="button" class="button" onClick={() => setVersion(version + 1)}>
          Refresh
        </button>
      </div>
      <LogText key={`${container} ${previous}`} about={{ ...about, container, previous }} version={version} />
    </>
  );
}

export function ObjectPanel({ node, address, page }: { node: TreeNode; address: Address; page: AppPage }): VNode {
  const about = { app: page.row.name, cluster: page.row.cluster, object: node.uid };
  return (
    <section class="object" aria-label={`${node.kind} ${node.name}`}>
      <h3>Events</h3>
      <Events about={about} />
      {node.containers && <h3>Log</h3>}
      {node.containers &&
        (page.mayReadLogs ? (
          <Log about={about} address={address} containers={node.containers} />
        ) : (
          <p class="muted">Reading logs is a right of its own, which you do not have.</p>
        ))}
    </section>
  );
}
