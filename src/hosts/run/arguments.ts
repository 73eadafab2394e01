/** One use of an option, which takes up the arguments from `start` to before `end`. */
export interface OptionUse {
  readonly value: string;
  readonly start: number;
  readonly end: number;
}

/** Finds an option in another program's arguments: `--name value`, `--name=value`, `-n value` or `-nvalue`. */
export function usesOf(args: readonly string[], ...names: string[]): OptionUse[] {
  const options = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  return options.flatMap((arg, start) => {
    if (names.includes(arg)) return { value: options[start + 1] ?? "", start, end: start + 2 };
    const name = names.find((name) => arg.startsWith(name.length === 2 ? name : `${name}=`));
    return name ? { value: arg.slice(name.length).replace(/^=/, ""), start, end: start + 1 } : [];
  });
}
