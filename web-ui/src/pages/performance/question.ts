/** What a user may ask about a job, and the server's reply. Only the server reads the values. */

import { api, body, ofJob, Refusal } from "../../api/client";
import type { Prediction } from "../../api/types";
import { bytes, duration, number } from "../../logic/format";

interface Setting {
  label: string;
  /** The value that the server has used. It takes this text back. */
  used: (target: Prediction["target"]) => string;
  isCount?: boolean;
  /** It matters only to a program that passes messages. */
  isNetwork?: boolean;
}

export const rate = (bytesPerSecond: number): string => `${bytes(bytesPerSecond)}/s`;

/** By the names of the API's parameters. */
export const SETTINGS: Record<string, Setting> = {
  cores: { label: "Cores", used: (it) => number(it.cores), isCount: true },
  ranks: { label: "Ranks", used: (it) => number(it.ranks), isCount: true },
  threads: { label: "Threads a rank", used: (it) => number(it.threads), isCount: true },
  hosts: { label: "Hosts", used: (it) => number(it.hosts), isCount: true },
  speed: { label: "CPU speed", used: (it) => `${it.speed_factor}×` },
  site: { label: "Site", used: (it) => it.site ?? "" },
  latency: { label: "Latency", used: (it) => duration(it.latency_seconds), isNetwork: true },
  bandwidth: { label: "Bandwidth", used: (it) => rate(it.bytes_per_second), isNetwork: true },
  local_latency: {
    label: "Local latency",
    used: (it) => duration(it.local_latency_seconds),
    isNetwork: true,
  },
  local_bandwidth: {
    label: "Local bandwidth",
    used: (it) => rate(it.local_bytes_per_second),
    isNetwork: true,
  },
};

export function queryOf(typed: Record<string, string>): string {
  const pairs = Object.entries(typed).map(([name, text]) => [name, text.trim()]);
  return new URLSearchParams(pairs.filter(([, text]) => text)).toString();
}

/** It carries its question, so that it is never taken for the reply to another. */
export interface Reply {
  query: string;
  prediction?: Prediction;
  refusal?: Refusal;
}

export async function ask(id: string, query: string, signal: AbortSignal): Promise<Reply> {
  const options = { ...ofJob(id), querySerializer: () => query, signal };
  try {
    return { query, prediction: await body(api.GET("/api/v1/jobs/{id}/prediction", options)) };
  } catch (error) {
    if (error instanceof Refusal) return { query, refusal: error };
    throw error;
  }
}
