export interface ClientCertificate {
  cert: string;
  key: string;
}

export interface Credential {
  /** The header's value. */
  authorization?: string;
  certificate?: ClientCertificate;
  /** When to ask for it again, in epoch milliseconds. */
  staleAt?: number;
}

export type CredentialSource = () => Promise<Credential>;

export interface Endpoint {
  url: URL;
  /** Asked for each connection, since a file may be rotated. Undefined: the system's authorities. */
  ca(): Promise<string | undefined>;
  insecure?: boolean;
  /** The name to expect in the server's certificate, when it is not the address. */
  serverName?: string;
  proxy?: URL;
}

/** The server and credentials for one user of one cluster, like client-go's rest.Config. */
export interface Access {
  endpoint: Endpoint;
  credential: CredentialSource;
  namespace: string;
  /** The kubeconfig's own impersonation headers. */
  impersonate?: Record<string, string | string[]>;
  compress: boolean;
}
