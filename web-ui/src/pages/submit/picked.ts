/** Files and folders that were chosen or dropped. */

export interface Member {
  /** In the job's work directory. */
  path: string;
  /** A folder has none. */
  file?: File;
  /** In milliseconds. */
  modified: number;
}

/** What one `--input` would name: a file, or a folder with all that is in it. */
export interface Picked {
  name: string;
  /** A folder has none. */
  file?: File;
  members: Member[];
  /** The paths that the browser lists and cannot open. One that it cannot spell ends in a slash. */
  unreadable: string[];
  /** Only what was dropped can be listed again. */
  entry?: FileSystemEntry;
}

export function filesOf(picked: Picked): File[] {
  return picked.members.flatMap(({ file }) => file ?? []);
}

export function sizeOf(picked: Picked): number {
  return filesOf(picked).reduce((sum, file) => sum + file.size, 0);
}

export function quoted(names: string[]): string {
  const [most, all] = [3, names.map((name) => `"${name}"`)];
  const shown = all.length > most + 1 ? [...all.slice(0, most), `${all.length - most} more`] : all;
  return new Intl.ListFormat("en-GB").format(shown);
}

function member(path: string, file: File): Member {
  return { path, file, modified: file.lastModified };
}

function ofFile(file: File): Picked {
  return { name: file.name, file, members: [member(file.name, file)], unreadable: [] };
}

export function fromInput(input: HTMLInputElement): Picked[] {
  const files = [...(input.files ?? [])];
  // Or choosing the same file again would be no change.
  input.value = "";
  const folder = files[0]?.webkitRelativePath.split("/")[0];
  if (!folder) return files.map(ofFile);
  // In the path, though not in the name, Chromium turns a backslash into a slash.
  const pathOf = (file: File): string =>
    file.webkitRelativePath.slice(0, -file.name.length) + file.name;
  return [{ name: folder, members: files.map((it) => member(pathOf(it), it)), unreadable: [] }];
}

export function fromDrop(dropped: DataTransfer): Promise<Picked[]> {
  const items = [...dropped.items].filter((item) => item.kind === "file");
  return Promise.all(
    items.map(async (item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      if (entry?.isDirectory) return fromEntry(entry);
      if (!file) throw new Error("the browser cannot read what was dropped: choose it instead");
      // A file that another page made has an entry that cannot be opened.
      const isOnDisk = entry && (await fromEntry(entry)).unreadable.length === 0;
      return { ...ofFile(file), entry: isOnDisk ? entry : undefined };
    }),
  );
}

export async function fromEntry(entry: FileSystemEntry): Promise<Picked> {
  const found: Picked = { name: entry.name, members: [], unreadable: [], entry };
  await walk(entry, entry.name, found);
  found.members.sort((one, other) => (one.path < other.path ? -1 : 1));
  return found;
}

async function walk(entry: FileSystemEntry, path: string, found: Picked): Promise<void> {
  try {
    // Chromium gives an empty name for one that is not UTF-8.
    if (entry.name === "") throw new Error("no name");
    if (entry.isFile) {
      const file = await new Promise<File>((resolve, reject) =>
        (entry as FileSystemFileEntry).file(resolve, reject),
      );
      found.members.push(member(path, file));
      return;
    }
    const reader = (entry as FileSystemDirectoryEntry).createReader();
    for (;;) {
      const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
        reader.readEntries(resolve, reject),
      );
      if (batch.length === 0) break;
      await Promise.all(batch.map((it) => walk(it, `${path}/${it.name}`, found)));
    }
    found.members.push({ path, modified: await folderTime(entry) });
  } catch {
    found.unreadable.push(path);
  }
}

/** Only Chromium has `getMetadata`. */
interface TimedEntry extends FileSystemEntry {
  getMetadata?(resolve: (it: { modificationTime: Date }) => void, reject: () => void): void;
}

function folderTime(entry: TimedEntry): Promise<number> {
  return new Promise((resolve, reject) => {
    if (!entry.getMetadata) return resolve(Date.now());
    entry.getMetadata((it) => resolve(it.modificationTime.getTime()), reject);
  });
}
