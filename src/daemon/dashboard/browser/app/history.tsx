import type { VNode } from 'preact';
import type { ActionEntry, Change, HistoryEntry } from '../../../../model/outcome.js';
import { fetchedLabels } from '../../../../model/pin.js';
import { count, shortCommit } from '../../../../report/words.js';
import type { Past, Row } from '../../wire.js';
import { ActionButton } from '../actions/buttons.js';
import { type Address, endpoint, go, hrefOf } from '../address.js';
import { ChangeList } from '../changes.js';
import { Age, Badge, Commit, Empty, labelOf, TableHead, WhenLoaded } from '../parts.js';
import { useRemote } from '../remote.js';
import { PinTable } from './inputs.js';

function Difference({ app, from, to }: { app: Row; from: HistoryEntry; to: HistoryEntry }): VNode {
  const loaded = useRemote<Change[]>(
    endpoint('compare', { app: app.name, cluster: app.cluster, from: from.time, to: to.time }),
  );
  return (
    <>
      <PinTable
        columns={[
          ['From', from.pins],
          ['To', to.pins],
        ]}
      />
      <WhenLoaded loaded={loaded}>
        {(changes) =>
          changes.length ? <ChangeList changes={changes} /> : <Empty>The two render the same objects.</Empty>
        }
      </WhenLoaded>
    </>
  );
}

function Comparison({ app, syncs, address }: { app: Row; syncs: HistoryEntry[]; address: Address }): VNode | null {
  const [from, to] = [address.from, address.to].map((time) => syncs.find((entry) => entry.time === time));
  if (!from || !to) return address.from ? <Empty>One of those two syncs has left the history.</Empty> : null;
  const picker = (end: 'from' | 'to', label: string): VNode => (
    <select
      aria-label={label}
      value={address[end]}
      onChange={({ currentTarget }) => go(hrefOf({ ...address, [end]: currentTarget.value }), 'replaceState')}
    >
      {syncs.map(({ time, revision }) => (
        <option key={time} value={time}>{`${shortCommit(revision)} · ${new Date(time).toLocaleString()}`}</option>
      ))}
    </select>
  );
  return (
    <section class="card compare" aria-label="Comparison">
      <h2>
        Compare {picker('from', 'From')} <span class="muted">→</span> {picker('to', 'To')}
        <a class="aside" href={hrefOf({ ...address, from: undefined, to: undefined })}>
          Close
        </a>
      </h2>
      <Difference key={from.time + to.time} app={app} from={from} to={to} />
    </section>
  );
}

function SyncRow({
  app,
  entry,
  before,
  latest,
  address,
}: {
  app: Row;
  entry: HistoryEntry;
  before?: HistoryEntry;
  /** The commit of the newest sync. The app's status may not know of that one yet. */
  latest?: string;
  address: Address;
}): VNode {
  const { time, ok, revision, pins, by, actor, counts, changes, error } = entry;
  const unlisted = Object.values(counts).reduce((sum, amount) => sum + amount, 0) - changes.length;
  return (
    <tr>
      <td>
        <Age time={time} />
      </td>
      <td>{ok ? <Badge tone="good">Synced</Badge> : <Badge tone="bad">Failed</Badge>}</td>
      <td>
        <Commit id={revision} />
      </td>
      <td>
        {error && <div class="error">{error}</div>}
        {changes.map((change) => (
          <div key={change}>{change}</div>
        ))}
        {unlisted > 0 && <small>{`and ${count(unlisted, 'more change')}`}</small>}
        <small>{[actor ? `by ${actor}, through ${by}` : `by ${by}`, ...fetchedLabels(pins)].join(' · ')}</small>
      </td>
      <td class="buttons">
        {ok && revision && revision !== latest && <ActionButton action="rollback" app={app} to={revision} />}
        {before && revision && (
          <a class="button" href={hrefOf({ ...address, from: before.time, to: time })} data-step>
            Compare
          </a>
        )}
      </td>
    </tr>
  );
}

function ActionRow({ entry: { time, action, revision, summary, by } }: { entry: ActionEntry }): VNode {
  return (
    <tr>
      <td>
        <Age time={time} />
      </td>
      <td>
        <Badge tone="held">{labelOf(action)}</Badge>
      </td>
      <td>
        <Commit id={revision} />
      </td>
      <td>
        {summary}
        <small>{`by ${by}`}</small>
      </td>
      <td />
    </tr>
  );
}

export function HistoryPanel({ app, address }: { app: Row; address: Address }): VNode {
  const version = [app.lastSync, app.state, app.held].join();
  const loaded = useRemote<Past>(endpoint('history', { app: app.name, cluster: app.cluster }), version);
  return (
    <WhenLoaded loaded={loaded}>
      {({ syncs, actions }) => {
        const comparable = syncs.filter(({ revision }) => revision);
        const entries = [...syncs, ...actions].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
        if (entries.length === 0) return <Empty>No sync has changed anything or failed yet.</Empty>;
        return (
          <>
            <Comparison app={app} syncs={comparable} address={address} />
            <section class="card">
              <table class="history">
                <TableHead names={['When', 'What', 'Commit', 'Details', '']} />
                <tbody>
                  {entries.map((entry) =>
                    'id' in entry ? (
                      <ActionRow key={entry.id} entry={entry} />
                    ) : (
                      <SyncRow
                        key={entry.time}
                        {...{ app, entry, address }}
                        latest={comparable[0]?.revision}
                        before={comparable[comparable.indexOf(entry) + 1]}
                      />
                    ),
                  )}
                </tbody>
              </table>
            </section>
          </>
        );
      }}
    </WhenLoaded>
  );
}
