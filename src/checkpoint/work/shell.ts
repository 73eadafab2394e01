import { posix } from "node:path";

export interface ShellEffects {
  /** The command without what doesn't tell one attempt from another: a leading `cd`, redirected errors, a pager. */
  readonly essence: string;
  readonly reads: readonly string[];
  readonly changes: readonly string[];
  readonly removes: readonly string[];
  /** It is known to do something that shouldn't be done twice. */
  readonly lasting: boolean;
  /** Every program in it is known to change nothing. */
  readonly onlyReads: boolean;
  /** The folders in which its essence begins and ends, or "" if it names none. */
  readonly place: string;
  readonly folder: string;
}

const TOKEN = /"(?:[^"\\]|\\.)*"|'[^']*'|&&|\|\||\d?>>?&?|[;|\n]|[^\s"';|&>]+/gs;
const SEPARATOR = /^(?:&&|\|\||[;|\n])$/;
const PATH = /^[^-$*<>{}()=|\\\n][^$*<>{}()=|\\\n]{0,240}\.[A-Za-z]\w{0,7}$/;
const LEADING_CD = /^(?:#.*\n)*(?:cd (\S{1,240}) && )?/;
const READERS = /^(?:cat|head|tail|nl|sed|less|bat|awk|grep|rg|jq)$/;
const TAKES_PATTERN = /^(?:sed|awk|grep|rg|jq|perl)$/;
const LOOKS =
  /^(?:(?:cat|head|tail|nl|less|bat|grep|rg|jq|ls|tree|wc|pwd|cd|echo|printf|which|stat|file|du|sort|uniq|cut|tr|diff|true|sleep|sed|awk|git (?:status|diff|log|show|blame|grep|ls-files|rev-parse))(?: |$)|find (?!.* -(?:delete|exec))|#|$)/;
const LASTING =
  /^(?:git (?:commit|push|merge|rebase|tag|revert|reset|cherry-pick|checkout -b|switch -c)(?: |$)|gh \w+ (?:create|merge|close|comment)|(?:npm|pnpm|yarn|bun|pip3?|uv|uv pip|poetry|gem|cargo|apt|apt-get|brew) (?:install|i |add|remove|uninstall|publish)|(?:(?:npm|pnpm|yarn|bun)(?: run)?|make) (?:deploy|release|publish|migrate)(?: |$)|curl .*(?:-X ?|--request )(?:POST|PUT|PATCH|DELETE)\b|(?:kubectl|terraform|helm) (?:apply|delete|destroy|install|upgrade)|docker push)/;

/** What may stand before a program's name, and git's options before its subcommand. */
const LEAD = /^(?:(?:sudo|env|time|\w+=\S*|python3? -m) )+|(?<=^git )(?:-[Cc] \S+ )+/g;

function withoutHeredocs(command: string): string {
  let terminator: string | undefined;
  const lines = command.split("\n").filter((line) => {
    const outside = terminator === undefined;
    if (outside) terminator = /<<-? ?["']?([A-Za-z_]\w*)/.exec(line)?.[1];
    else if (line.trim() === terminator) terminator = undefined;
    return outside;
  });
  return lines.join("\n");
}

const unquoted = (word: string): string => word.replace(/^(["'])(.*)\1$/s, "$2");

function simpleCommands(command: string): string[][] {
  const commands: string[][] = [[]];
  for (const token of withoutHeredocs(command).replaceAll("\\\n", " ").match(TOKEN) ?? []) {
    if (SEPARATOR.test(token)) commands.push([]);
    else commands.at(-1)?.push(unquoted(token));
  }
  return commands;
}

export const isFileName = (path: string): boolean => /\.[A-Za-z]\w{0,7}$/.test(path);

export const isAbsolute = (path: string): boolean => /^(?:[/~]|[A-Za-z]:)/.test(path);

export function resolvePath(folder: string, path: string): string {
  const slashed = path.replaceAll("\\", "/");
  return isAbsolute(slashed) ? slashed : posix.join(folder, slashed);
}

/** Where the operands of `mv` or `cp` end up. */
function destinations(operands: readonly string[]): string[] {
  const target = operands.at(-1) ?? "";
  const isFolder = operands.length > 2 || /(?:^|\/)\.{0,2}$/.test(target);
  return isFolder ? operands.slice(0, -1).map((source) => posix.join(target, posix.basename(source))) : [target];
}

/** A reading of the common idioms, not a shell: what it doesn't recognise touches no file. */
export function shellEffects(command: string, workingFolder: string): ShellEffects {
  const reads: string[] = [];
  const changes: string[] = [];
  const removes: string[] = [];
  let folder = workingFolder;
  let lasting = false;
  let onlyReads = !/\$\(|`/.test(command);
  for (const all of simpleCommands(command).slice(0, 200)) {
    const words = all[0] === "git" && /^(?:rm|mv)$/.test(all[1] ?? "") ? all.slice(1) : all;
    const [program = "", ...rest] = words;
    const paths = (list: string[]): string[] =>
      list.filter((word) => PATH.test(word)).map((word) => resolvePath(folder, word));
    const operands = rest.filter((word, index) => !word.startsWith("-") && !/^\d?>/.test(words[index] ?? ""));
    const files = paths(operands.slice(TAKES_PATTERN.test(program) ? 1 : 0));
    const inPlace = /^(?:sed|perl)$/.test(program) && rest.some((word) => /^-p?i/.test(word));
    const leavesFiles = words !== all && rest.some((word) => /^(?:--cached|--dry-run|-[a-z]*n[a-z]*)$/.test(word));
    if (program === "cd") folder = resolvePath(folder, rest[0] ?? "").slice(0, 240);
    else if (inPlace || program === "tee") changes.push(...files);
    else if (program === "rm" && !leavesFiles) removes.push(...files);
    else if (/^(?:mv|cp)$/.test(program) && !leavesFiles) {
      if (program === "mv") removes.push(...paths(operands.slice(0, -1)));
      changes.push(...paths(destinations(operands)));
    } else if (READERS.test(program)) reads.push(...files);
    changes.push(...paths(rest.filter((_, index) => /^>>?$/.test(words[index] ?? ""))));
    const line = words.join(" ").slice(0, 1_000).replace(LEAD, "");
    const redirects = rest.some((word, index) => /^1?>>?$/.test(words[index] ?? "") && word !== "/dev/null");
    lasting ||= !words.includes("--dry-run") && LASTING.test(line);
    onlyReads &&= LOOKS.test(line) && !inPlace && !redirects;
  }
  const essence = command
    .replace(LEADING_CD, "")
    .replace(/^git add [^&\n]{1,400}&& /, "")
    .replace(/ 2>(?:&1|\/dev\/null)| \| (?:head|tail)(?: -n)?(?: -?\d+)?(?= *$| [&;|])/g, "")
    .replace(/"\$\(cat <<'?EOF'?\n(.*)\n[\s\S]{0,4000}?\bEOF\n\)"/, '"$1"');
  const entered = LEADING_CD.exec(command)?.[1];
  const place = entered ? resolvePath(workingFolder, unquoted(entered)) : workingFolder;
  return { essence, reads, changes, removes, lasting, onlyReads, place, folder };
}
