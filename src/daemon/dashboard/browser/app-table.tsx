import type { VNode } from 'preact';
import { appKey } from '../../../model/app.js';
import type { Row } from '../wire.js';
import { appHref } from './address.js';
import { Age, HealthMark, StateBadge, TableHead, Version } from './parts.js';

export function AppTable({ rows, withCluster }: { rows: Row[]; withCluster?: boolean }): VNode {
  return (
    <table class="apps">
      <TableHead names={['App', 'State', 'Health', 'Commit', 'Last sync']} />
      <tbody>
        {rows.map((row) => (
          <tr key={appKey(row)}>
            <th scope="row">
              <a href={appHref(row)} data-key={appKey(row)} data-step>
                {row.name}
              </a>
              {withCluster && <span class="muted">{` on ${row.cluster}`}</span>}
              {row.remark && <small>{row.remark}</small>}
            </th>
            <td>
              <StateBadge app={row} />
            </td>
            <td>
              <HealthMark health={row.health} />
            </td>
            <td>
              <Version app={row} />
            </td>
            <td>
              <Age time={row.lastSync} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
