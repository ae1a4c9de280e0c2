import type { InputHTMLAttributes, VNode } from "preact";
import { useId } from "preact/hooks";
import { Message } from "./Message";

interface Props {
  label: string;
  value: string;
  onValue: (value: string) => void;
  hint?: string;
  error?: string;
  placeholder?: string;
  inputMode?: InputHTMLAttributes["inputMode"];
  isCode?: boolean;
  isSecret?: boolean;
  isLong?: boolean;
}

export function Field(props: Props): VNode {
  const id = useId();
  const note = props.error ?? props.hint;
  const control = {
    id,
    class: props.isCode ? "mono" : undefined,
    value: props.value,
    placeholder: props.placeholder,
    inputMode: props.inputMode,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    "aria-invalid": props.error !== undefined,
    "aria-describedby": note ? `${id}-note` : undefined,
    onInput: (event: { currentTarget: { value: string } }) =>
      props.onValue(event.currentTarget.value),
  } as const;
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      {props.isLong ? (
        <textarea rows={2} {...control} />
      ) : props.isSecret ? (
        <input type="password" {...control} />
      ) : (
        <input type="text" {...control} />
      )}
      {note && (
        <p
          id={`${id}-note`}
          class={props.error ? "field-error" : "hint"}
          role={props.error ? "alert" : undefined}
        >
          <Message text={note} />
        </p>
      )}
    </div>
  );
}
