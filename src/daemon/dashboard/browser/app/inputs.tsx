import type { VNode } from 'preact';
import type { Revisions } from '../../../../model/outcome.js';
import { mergePins, type Pin, versionLabel } from '../../../../model/pin.js';
import { Empty, None, TableHead } from '../parts.js';

const keyOf = ({ kind, name, ref }: Pin): string => `${kind} ${name} ${ref}`;

/** Each input's version in each column. One that differs from the last column's stands out. */
export function PinTable({ columns }: { columns: [title: string, pins: Pin[] | undefined][] }): VNode {
  const inputs = mergePins(...columns.map(([, pins]) => pins));
  return (
    <table class={`pins of-${columns.length}`}>
      <TableHead names={['Input', ...columns.map(([title]) => title)]} />
      <tbody>
        {inputs.map((input) => {
          const found = columns.map(([, pins]) => pins?.find((pin) => keyOf(pin) === keyOf(input)));
          const versions = found.map((pin) => pin && `${pin.version} ${pin.digest ?? ''}`.trim());
          const isRepublished = new Set(found.map((pin) => pin?.version)).size < new Set(versions).size;
          return (
            <tr key={keyOf(input)}>
              <th scope="row">
                <span class="kind">{input.kind}</span> {input.name}
                {input.ref && <span class="muted">{` at ${input.ref}`}</span>}
              </th>
              {found.map((pin, index) => (
                <td key={index} data-title={columns[index]?.[0]}>
                  {pin ? (
                    <code title={versions[index]} class={versions[index] === versions.at(-1) ? undefined : 'differs'}>
                      {versionLabel(pin, pin.kind === 'oci' || isRepublished)}
                    </code>
                  ) : (
                    <None />
                  )}
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

export function InputsPanel({ revisions: { wanted, delivered, healthy } = {} }: { revisions?: Revisions }): VNode {
  if (![wanted, delivered, healthy].some((each) => each?.pins.length)) return <Empty>Its inputs are not known.</Empty>;
  return (
    <section class="card">
      <PinTable
        columns={[
          ['Wanted', wanted?.pins],
          ['Delivered', delivered?.pins],
          ['Last healthy', healthy?.pins],
        ]}
      />
    </section>
  );
}
