/** Files that were chosen or dropped, each with its path in the job's work directory. */

export interface Picked {
  path: string;
  file: File;
}

export function sizeOf(picked: Picked[]): number {
  return picked.reduce((sum, { file }) => sum + file.size, 0);
}

export function fromInput(input: HTMLInputElement): Picked[] {
  const files = [...(input.files ?? [])];
  // Or choosing the same file again would be no change.
  input.value = "";
  return files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

export async function fromDrop(dropped: DataTransfer): Promise<Picked[]> {
  const items = [...dropped.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return walk(entry);
    return file ? [{ path: file.name, file }] : [];
  });
  return (await Promise.all(items)).flat();
}

async function walk(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Picked[][] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return found.flat();
    found.push(...(await Promise.all(batch.map(walk))));
  }
}
