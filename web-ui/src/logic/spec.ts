/** From the submit form's text to a spec. Only the syntax is checked: values are the server's. */

import type { JobSpec } from "../api/types";

export const EMPTY_FORM = {
  name: "",
  args: "",
  env: "",
  ranks: "",
  threads: "",
  cores: "",
  memory: "",
  time: "",
  every: "",
  priority: "",
  array: "",
  elastic: false,
  host: [] as string[],
};

export type SpecForm = typeof EMPTY_FORM;
export type TextField = Exclude<keyof SpecForm, "elastic" | "host">;
export type FieldErrors = Partial<Record<string, string>>;

/** Splits as a shell does, with quotes and backslashes, but expands nothing. */
export function splitWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [piece] of line.matchAll(/\s+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|./gsu)) {
    if (piece === "'" || piece === '"') throw new Error(`a ${piece} is opened and never closed`);
    if (piece.trim() === "") {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else {
      word = (word ?? "") + unquoted(piece);
    }
  }
  return word === undefined ? words : [...words, word];
}

function unquoted(piece: string): string {
  if (piece.startsWith("'")) return piece.slice(1, -1);
  if (piece.startsWith('"')) return piece.slice(1, -1).replace(/\\(["\\])/g, "$1");
  return piece.replace(/^\\(?=.)/su, "");
}

/** The reverse of `splitWords`. */
export function joinWords(words: string[]): string {
  const quote = (word: string): string =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return words.map(quote).join(" ");
}

function variables(text: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim());
  const pair = (line: string): [string, string] => {
    const equals = line.indexOf("=");
    if (equals < 0) throw new Error(`"${line}" has no "=": write NAME=VALUE, one a line`);
    return [line.slice(0, equals).trim(), line.slice(equals + 1)];
  };
  return Object.fromEntries(lines.map(pair));
}

function wholeNumber(text: string): number {
  if (/^-?\d{1,9}$/.test(text.trim())) return Number(text);
  throw new Error("write a whole number, such as 4");
}

export function specOf(form: SpecForm): { spec: Partial<JobSpec>; errors: FieldErrors } {
  const errors: FieldErrors = {};
  function read<T>(field: TextField, parse: (text: string) => T): T | undefined {
    try {
      return form[field].trim() ? parse(form[field]) : undefined;
    } catch (error) {
      errors[field] = (error as Error).message;
      return undefined;
    }
  }
  const trimmed = (text: string): string => text.trim();
  const spec = {
    name: read("name", trimmed),
    args: read("args", splitWords),
    env: read("env", variables),
    ranks: read("ranks", wholeNumber),
    threads: read("threads", wholeNumber),
    priority: read("priority", wholeNumber),
    cores: read("cores", trimmed),
    memory: read("memory", trimmed),
    time: read("time", trimmed),
    every: read("every", trimmed),
    array: read("array", trimmed),
    elastic: form.elastic,
    host: form.host,
  };
  return { spec, errors };
}
