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

const SMART_QUOTE = /[‘’‚“”„]/u;
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/u;

/** Text from a document may look right and differ. Only quotes show that it is meant. */
function refuseLookalikes(bare: string): void {
  const [hidden] = INVISIBLE.exec(bare) ?? [];
  if (hidden) {
    const code = hidden.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    throw new Error(`this holds an invisible character (U+${code}): type it anew`);
  }
  const [quote] = SMART_QUOTE.exec(bare) ?? [];
  if (quote) throw new Error(`${quote} is a typographic quote: type a plain one, or quote it`);
  if (/^[‐‑–—−]/u.test(bare)) {
    throw new Error(`${bare[0]} is a typographic dash: type a plain one, or quote it`);
  }
}

/** Splits as a shell does, with quotes and backslashes, but expands nothing. Any space splits. */
export function splitWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [piece] of line.matchAll(/\s+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\]+|./gsu)) {
    if (piece === "'" || piece === '"') throw new Error(`a ${piece} is opened and never closed`);
    if (piece.trim() === "") {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else {
      if (word === undefined && /^\\\s?$/.test(piece)) {
        throw new Error(
          "a \\ stands alone, as at the end of a pasted line: remove it, or quote it",
        );
      }
      if (!/^['"\\]/.test(piece)) refuseLookalikes(piece);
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

/** Reads a line as a script or a .env file has it. Its value needs no quotes for its spaces. */
function variable(line: string): [string, string] {
  const [, name, value] = /^(?:export\s+)?([^=]*?)\s*=\s*(.*)$/su.exec(line) ?? [];
  if (name === undefined || value === undefined) {
    throw new Error(`"${line}" has no "=": write NAME=VALUE, one a line`);
  }
  if (/\s/.test(name)) throw new Error(`"${name}" has a space: write NAME=VALUE, one a line`);
  refuseLookalikes(name);
  if (/^(?:'[^']*'|"(?:[^"\\]|\\.)*")$/su.test(value)) return [name, unquoted(value)];
  refuseLookalikes(value);
  return [name, value.replace(/[\u00a0\u202f]/gu, " ")];
}

function variables(text: string): Record<string, string> {
  const lines = text.split(/[\r\n]/).map((line) => line.trim());
  const found = new Map<string, string>();
  for (const [name, value] of lines.filter((it) => it && !it.startsWith("#")).map(variable)) {
    if (found.has(name)) throw new Error(`"${name}" is set twice: remove one of its lines`);
    found.set(name, value);
  }
  return Object.fromEntries(found);
}

function wholeNumber(text: string): number {
  if (/^[-+]?\d{1,9}$/.test(text.trim())) return Number(text);
  throw new Error("write a whole number, such as 4");
}

function amount(text: string): number {
  if (wholeNumber(text) < 0) throw new Error("write a positive number, such as 4");
  return wholeNumber(text);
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
    ranks: read("ranks", amount),
    threads: read("threads", amount),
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
