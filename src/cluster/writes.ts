import { asApplyBody, serialize } from '../manifest/json.js';
import { at, listAt } from '../model/json.js';
import { FIELD_MANAGER } from '../model/marks.js';
import { collectionPath, objectPath, withQuery } from './paths.js';
import type { ApiRequest } from './transport/round-tripper.js';
import type { Write } from './types.js';

/** The request for a write. Its dry run differs in nothing but the `dryRun` option. */
export function requestOf(write: Write, dryRun: boolean): ApiRequest {
  const { target } = write;
  const real = !dryRun;
  if (write.verb === 'delete') {
    const options = {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      preconditions: { uid: write.uid, resourceVersion: write.resourceVersion },
      propagationPolicy: write.propagation,
      // When a DELETE has a body, the server ignores the query's dryRun and really deletes.
      dryRun: dryRun ? ['All'] : undefined,
    };
    const path = withQuery(objectPath(target), { dryRun: dryRun && 'All' });
    return { method: 'DELETE', path, real, body: () => serialize(options) };
  }

  const path = withQuery(write.verb === 'create' ? collectionPath(target.type, target.namespace) : objectPath(target), {
    fieldManager: write.manager ?? FIELD_MANAGER,
    fieldValidation: 'Strict',
    force: write.verb === 'apply',
    dryRun: dryRun && 'All',
  });
  const body = (): string => serialize(write.body);
  switch (write.verb) {
    case 'apply':
      return {
        method: 'PATCH',
        path,
        real,
        contentType: 'application/apply-patch+yaml',
        body: () => asApplyBody(body()),
      };
    case 'create':
      // With generateName, a second copy would make a second object.
      return { method: 'POST', path, real, body, once: real && !write.body.metadata.name };
    case 'update':
      return { method: 'PUT', path, real, body };
    case 'merge-patch':
      return { method: 'PATCH', path, real, body, contentType: 'application/merge-patch+json' };
    case 'json-patch': {
      // It names list items by position, so a second copy could hit their neighbours unless a version pins it.
      const pinned = listAt(write.body).some((step) => at(step, 'path') === '/metadata/resourceVersion');
      return { method: 'PATCH', path, real, body, contentType: 'application/json-patch+json', once: real && !pinned };
    }
  }
}
