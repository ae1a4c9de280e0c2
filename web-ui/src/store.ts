import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component. */
export class Store<T> {
  #value: T;
  readonly #listeners = new Set<(value: T) => void>();

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    if (value === this.#value) return;
    this.#value = value;
    for (const listener of [...this.#listeners]) listener(value);
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (value: T) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useLayoutEffect(() => {
    setSeen(store.value);
    return store.subscribe(setSeen);
  }, [store]);
  return store.value;
}

/** A store that all tabs share and that outlives them, if the browser allows storage. */
export function remembered(key: string): Store<string | null> {
  let storage: Storage | undefined;
  try {
    storage = localStorage;
  } catch {
    // The value then lasts as long as the page.
  }
  const store = new Store(storage?.getItem(key) ?? null);
  store.subscribe((value) =>
    value === null ? storage?.removeItem(key) : storage?.setItem(key, value),
  );
  addEventListener("storage", () => store.set(storage?.getItem(key) ?? null));
  return store;
}
