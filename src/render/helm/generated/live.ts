import type { Desired } from '../../../model/app.js';
import { remember } from '../../../model/memo.js';
import { identityOf, keyOf, type Resource } from '../../../model/resource.js';
import { type Field, fieldsOf } from './places.js';

/** The live objects behind rendered ones. Each is read once. */
export class LiveObjects {
  private readonly reads = new Map<string, Promise<void>>();
  private readonly fields = new Map<string, Field[]>();

  constructor(private readonly read: (resource: Resource) => Promise<Resource | undefined>) {}

  async load(resources: Desired[]): Promise<void> {
    const loadOne = ({ resource }: Desired): Promise<void> => {
      const key = keyOf(identityOf(resource));
      return remember(this.reads, key, async () => {
        const live = await this.read(resource);
        this.fields.set(key, live ? fieldsOf(live) : []);
      });
    };
    await Promise.all(resources.map(loadOne));
  }

  /** For a loaded object. The items of a list that have no names all count as one field, so there may be several. */
  texts({ resource }: Desired, { name }: Field): string[] {
    return (this.fields.get(keyOf(identityOf(resource))) ?? []).flatMap((field) =>
      field.name === name ? field.text : [],
    );
  }
}
