// A request fails if it takes an idle connection that the server is just closing. Tests run git and others
// synchronously, and hear of no closing meanwhile. So the client must always be the first to close, and by far.

/** For an agent that talks to an API server, which closes an idle connection after 90 s. */
export const CLOSES_FIRST = { keepAlive: true, timeout: 15_000 };

/** For a server in the test's process, which would otherwise close an idle connection after 5 s. */
export const STAYS_OPEN = { keepAliveTimeout: 0 };
