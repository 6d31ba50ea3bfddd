import type { Path } from '../../model/json.js';
import type { Metadata } from '../../model/resource.js';

interface KeepMark {
  field: 'labels' | 'annotations';
  key: string;
  /** The values that ask for the object to be kept. */
  keeps: RegExp;
}

const FLUX_PRUNE = { key: 'kustomize.toolkit.fluxcd.io/prune', keeps: /^disabled$/i };

/** How Flux, Argo CD and Helm are told never to delete an object. Each of them reads its mark from the live object. */
const KEEP_MARKS: KeepMark[] = [
  { field: 'annotations', ...FLUX_PRUNE },
  { field: 'labels', ...FLUX_PRUNE },
  {
    field: 'annotations',
    key: 'argocd.argoproj.io/sync-options',
    keeps: /(^|,)\s*(Prune|Delete)=(false|confirm)\s*(,|$)/,
  },
  { field: 'annotations', key: 'helm.sh/resource-policy', keeps: /^\s*keep\s*$/i },
];

export const KEEP_MARK_PATHS: Path[] = KEEP_MARKS.map(({ field, key }) => ['metadata', field, key]);

/** The keys of the other tools' marks that protect this object. */
export function keepMarksOn(metadata: Metadata): string[] {
  return KEEP_MARKS.filter(({ field, key, keeps }) => keeps.test(metadata[field]?.[key] ?? '')).map(({ key }) => key);
}
