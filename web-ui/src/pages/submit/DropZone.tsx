import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { Icon } from "../../components/Icon";
import { Message } from "../../components/Message";
import { usePage } from "../../components/Pager";
import { complain } from "../../components/Toasts";
import { bytes } from "../../logic/format";
import { fromDrop, fromInput, type Picked, sizeOf } from "./picked";

interface Props {
  label: string;
  prompt: string;
  takesMany?: boolean;
  /** The files of one folder, which are shown and removed as one. */
  takesFolder?: boolean;
  picked: Picked[];
  error?: string;
  onAdd: (picked: Picked[]) => void;
  onRemove: (path: string) => void;
}

function rowsOf({ picked, takesFolder }: Props): { path: string; size: number }[] {
  if (!takesFolder || !picked[0])
    return picked.map(({ path, file }) => ({ path, size: file.size }));
  return [{ path: `${picked[0].path.split("/")[0]}/`, size: sizeOf(picked) }];
}

export function DropZone(props: Props): VNode {
  const id = useId();
  const [isOver, setOver] = useState(false);
  const [shown, pager] = usePage(rowsOf(props), 6);

  function onDragOver(event: DragEvent): void {
    event.preventDefault();
    setOver(true);
  }
  function onDrop(event: DragEvent): void {
    event.preventDefault();
    event.stopPropagation();
    setOver(false);
    if (event.dataTransfer) fromDrop(event.dataTransfer).then(props.onAdd, complain);
  }

  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <div class={`drop ${isOver ? "over" : ""}`}>
        <input
          id={id}
          type="file"
          title=""
          multiple={props.takesMany}
          {...{ webkitdirectory: props.takesFolder }}
          aria-invalid={props.error !== undefined}
          aria-describedby={`${id}-note`}
          onChange={(event) => props.onAdd(fromInput(event.currentTarget))}
          onDragOver={onDragOver}
          onDragLeave={() => setOver(false)}
          onDrop={onDrop}
        />
        <Icon name="upload" />
        <span>
          {props.prompt}, or <u>browse</u>
        </span>
      </div>
      {shown.length > 0 && (
        <ul class="files picked">
          {shown.map(({ path, size }) => (
            <li key={path}>
              <Icon name="file" />
              <span class="mono">{path}</span>
              <span class="muted">{bytes(size)}</span>
              <button
                type="button"
                class="button quiet square"
                aria-label={`Remove ${path}`}
                onClick={() => props.onRemove(path)}
              >
                <Icon name="close" />
              </button>
            </li>
          ))}
        </ul>
      )}
      {pager}
      {props.error && (
        <p id={`${id}-note`} class="field-error">
          <Message text={props.error} />
        </p>
      )}
    </div>
  );
}
