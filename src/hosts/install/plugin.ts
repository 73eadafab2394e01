/** What is put into one client: a folder that it loads by itself, so none of the user's files has to change. */
export interface Plugin {
  folder(): string;
  /** The folder's files, by their relative paths. `config` is an absolute path. */
  files(config: string | undefined): Promise<Record<string, string>>;
  /** What in the user's settings or environment keeps it from working, each with its remedy. */
  obstacles(): Promise<string[]>;
}
