import { useState } from "react";

/** Text that a person has typed and not sent yet. It outlives its field, and a reload, for as long as the browser's tab does. */
export function useKeptText(subject: string): [string, (text: string) => void] {
  const key = `typed ${subject}`;
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  function keep(typed: string) {
    setText(typed);
    if (typed) sessionStorage.setItem(key, typed);
    else sessionStorage.removeItem(key);
  }
  return [text, keep];
}
