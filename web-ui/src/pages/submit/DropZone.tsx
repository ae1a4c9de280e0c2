import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { Icon } from "../../components/Icon";
import { Message } from "../../components/Message";
import { usePage } from "../../components/Pager";
import { bytes, count } from "../../logic/format";
import { filesOf, fromDrop, fromInput, type Picked, sizeOf } from "./picked";

interface Props {
  label: string;
  prompt: string;
  takesMany?: boolean;
  /** Names the button for a folder, if the zone takes one. */
  folderLabel?: string;
  picked: Picked[];
  error?: string;
  remark?: string;
  onAdd: (picked: Promise<Picked[]>) => void;
  onRemove: (picked: Picked) => void;
}

export function hasFiles(event: DragEvent): event is DragEvent & { dataTransfer: DataTransfer } {
  return event.dataTransfer?.types.includes("Files") ?? false;
}

export function DropZone(props: Props): VNode {
  const id = useId();
  const [isOver, setOver] = useState(false);
  const note = props.error ?? props.remark;

  function onDrop(event: DragEvent): void {
    setOver(false);
    if (!hasFiles(event)) return;
    event.preventDefault();
    event.stopPropagation();
    props.onAdd(fromDrop(event.dataTransfer));
  }
  const chooser = {
    type: "file",
    title: "",
    "aria-describedby": note && `${id}-note`,
    onChange: (event: { currentTarget: HTMLInputElement }) =>
      props.onAdd(Promise.resolve(fromInput(event.currentTarget))),
  } as const;
  const dragging = {
    onDragOver: (event: DragEvent) => setOver(hasFiles(event)),
    onDragLeave: () => setOver(false),
    onDrop,
  };

  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <div class="zone" {...dragging}>
        <div class={`drop ${isOver ? "over" : ""}`}>
          <input
            id={id}
            multiple={props.takesMany}
            aria-invalid={props.error !== undefined}
            {...chooser}
          />
          <Icon name="upload" />
          <span>
            {props.prompt}, or <u>browse</u>
          </span>
        </div>
        {props.folderLabel && (
          <div class={`drop folder ${isOver ? "over" : ""}`}>
            <input aria-label={props.folderLabel} {...{ webkitdirectory: true }} {...chooser} />
            <u>Choose a folder</u>
          </div>
        )}
      </div>
      {note && (
        <p id={`${id}-note`} class={props.error ? "field-error" : "hint"} role="status">
          <Message text={note} />
        </p>
      )}
      <PickedList {...props} />
    </div>
  );
}

function PickedList({ picked, onRemove }: Props): VNode | null {
  const seen = new Map<string, number>();
  const rows = picked.map((it) => {
    const copy = (seen.get(it.name) ?? 0) + 1;
    seen.set(it.name, copy);
    const name = it.file ? it.name : `${it.name}/`;
    return { it, label: copy === 1 ? name : `${name} (${copy})` };
  });
  const [shown, pager] = usePage(rows, 6);
  if (rows.length === 0) return null;
  return (
    <>
      <ul class="files picked">
        {shown.map(({ it, label }) => (
          <li key={label}>
            <Icon name={it.file ? "file" : "folder"} />
            <span class="mono">{label}</span>
            <span class="muted">
              {!it.file && `${count(filesOf(it).length, "file")}, `}
              {bytes(sizeOf(it))}
            </span>
            <button
              type="button"
              class="button quiet square"
              aria-label={`Remove ${label}`}
              onClick={() => onRemove(it)}
            >
              <Icon name="close" />
            </button>
          </li>
        ))}
      </ul>
      {pager}
    </>
  );
}
