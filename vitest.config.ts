import { defineConfig } from 'vitest/config';

const common = {
  setupFiles: ['test/support/setup/environment.ts'],
  // Loading and compiling the source again for each file would add a fifth to the run.
  isolate: false,
  // These catch hangs. They are no measure of speed, which belongs to the benchmark.
  testTimeout: 480_000,
  hookTimeout: 480_000,
};

export default defineConfig({
  test: {
    globalSetup: ['test/support/setup/programs.ts'],
    // Most tests spend their time waiting for another process.
    maxWorkers: 4,
    projects: [
      { test: { ...common, name: 'unit', include: ['test/**/*.test.ts'], exclude: ['**/*.e2e.test.ts'] } },
      {
        test: {
          ...common,
          name: 'e2e',
          include: ['test/**/*.e2e.test.ts'],
          globalSetup: ['test/support/setup/e2e.ts'],
        },
      },
    ],
  },
});
