/** The server words its messages for the command line. This words them for the page. */

/** The flags that have a field on the page, by its label. */
const FIELDS: Record<string, string> = {
  array: "Array",
  cores: "Cores",
  elastic: "Elastic",
  env: "Environment",
  every: "Checkpoint every",
  input: "Inputs",
  memory: "Memory",
  priority: "Priority",
  ranks: "Ranks",
  stdin: "Standard input",
  threads: "Threads",
  time: "Time limit",
};

/** After an article, these read better than their labels. */
const NOUNS: Record<string, string> = {
  time: "time limit",
  memory: "memory limit",
  stdin: "standard input",
};

const PAGES: Record<string, string> = { ls: "Jobs", hosts: "Hosts", storage: "Storage" };

type Rule = [RegExp, (...groups: string[]) => string];

const field = (flag: string): string | undefined =>
  Object.hasOwn(FIELDS, flag) ? `“${FIELDS[flag]}”` : undefined;

const RULES: Rule[] = [
  // Commands for which a page or a button stands.
  [/see `rove (ls|hosts|storage)`/, (command) => `see the ${PAGES[command]} page`],
  [/as `rove ls` shows/, () => "as the Jobs page shows"],
  [/waits for `rove resume [^`]*`/, () => "waits to be resumed"],
  [/use `rove (cancel|resume|suspend|migrate|resize) [^`]*`/, (verb) => `${verb} it`],
  [/ with `rove rm`/, () => ""],
  [/`rove rm`/, () => "a removal"],
  [/`rove fetch --checkpoint`/, () => "a job's Checkpoints tab"],
  [/resume it with --from-start/, () => "press “Start again”"],
  [
    /use the one in the server's DATA\/\S+, or one from `rove token create`/,
    () => "ask an admin for another token",
  ],

  // An operator's flag stays only where it is the cure.
  [/ \(--[a-z-]+\)/, () => ""],
  [/the server's --check-(time|memory)/, (what) => `the server's ${what} limit`],

  // Flags for which a field stands.
  [
    /--(threads|cores|ranks) (\d+)\b(?!\.\.)/,
    (noun, amount) => `${amount} ${amount === "1" ? noun.slice(0, -1) : noun}`,
  ],
  [
    /(?<=\b(?:an?|longer|larger|another) )--(time|memory|priority|input|stdin)(?![\w-])/,
    (flag) => NOUNS[flag] ?? flag,
  ],
  [/arguments after `--`/, () => "arguments"],
  [/(?<![\w-])--([a-z-]+)/, (flag) => field(flag) ?? `--${flag}`],

  // What the server's libraries add.
  [/^bad body: /, () => ""],
  [/ at line \d+ column \d+/, () => ""],
  [/; send \{.*\}$/, () => ""],
  [/ \(os error \d+\)/, () => ""],
  [/^Failed to deserialize query string: /, () => ""],
  [/invalid digit found in string/, () => "it must be a whole number"],
  [/expected [iu](?:8|16|32|64|size)\b/, () => "expected a whole number of a usual size"],
  [/expected f(?:32|64)\b/, () => "expected a number"],

  // Quoted text is the user's own, and other commands have no button.
  [/("(?:[^"\\]|\\.)*"|`[^`]*`)/, (verbatim) => verbatim],
];

/** Finds the first place where any rule applies, so that no rule sees what another has taken. */
const ANY_RULE = new RegExp(RULES.map(([it], at) => `(?<rule${at}>${it.source})`).join("|"), "g");

export function inPageWords(message: string): string {
  let [worded, end] = ["", 0];
  for (const match of message.matchAll(ANY_RULE)) {
    const rule = RULES.find((_, at) => match.groups?.[`rule${at}`] !== undefined);
    const [, ...groups] = match.slice(1).filter((group) => group !== undefined);
    worded += message.slice(end, match.index) + rule?.[1](...groups);
    end = match.index + match[0].length;
  }
  return worded + message.slice(end);
}
