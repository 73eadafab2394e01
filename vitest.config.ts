import { defineConfig } from "vitest/config";

const suite = (name: string, pattern: string, seconds: number, globalSetup: string[] = []) => ({
  test: { name, include: [pattern], globalSetup, testTimeout: seconds * 1000, hookTimeout: seconds * 1000 },
});

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      suite("unit", "test/**/*.test.ts", 60),
      suite("slow", "test/**/*.slow.ts", 120),
      suite("package", "test/**/*.package.ts", 600),
      suite("postgres", "test/**/*.postgres.ts", 600),
      suite("openclaw", "test/**/*.openclaw.ts", 900),
      suite("agents", "test/**/*.agents.ts", 600, ["test/agents/support/install-tarball.ts"]),
      suite("recipes", "test/**/*.recipe.ts", 600),
      suite("browser", "test/**/*.browser.ts", 120),
      suite("live", "test/**/*.live.ts", 3600),
    ],
  },
});
