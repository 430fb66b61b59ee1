import { type KeyboardEvent, type RefObject, useEffect, useRef, useState } from "react";
import { useEditor } from "../draft/context";

export const CONTROLS = "input, select, textarea, [contenteditable]";

const keyed = (key: string) => `[data-key="${CSS.escape(key)}"]`;

function enter(field: Element | null | undefined) {
  (field?.querySelector<HTMLElement>(CONTROLS) ?? field?.querySelector("button"))?.focus();
}

/** Moves the focus into the field of a key or, with none, the first. */
export const focusField = (form: HTMLElement | null, key?: string) =>
  enter(key ? form?.querySelector(keyed(key)) : form);

/**
 * Gives one of the element's own fields the focus as soon as it is drawn, unless the person has gone elsewhere
 * by then. A call with `undefined` cancels that.
 */
export function useComingField() {
  const element = useRef<HTMLDivElement>(null);
  const [coming, setComing] = useState<{ key: string; from: Element | null }>();
  useEffect(() => {
    if (!coming) return;
    const field = element.current?.querySelector(`:scope > ${keyed(coming.key)}`);
    const stayed = [coming.from, document.body].includes(document.activeElement);
    if (stayed) enter(field);
    if (field || !stayed) setComing(undefined);
  });
  const focusWhenDrawn = (key?: string) => setComing(key ? { key, from: document.activeElement } : undefined);
  return { element, focusWhenDrawn };
}

export const isTypingInForm = () => Boolean(document.activeElement?.matches(`[data-form] :is(${CONTROLS})`));

/**
 * When someone deletes the field that a person is typing in, the rest of their keys must not act as shortcuts.
 * So the form itself takes the focus, and the returned handler keeps those keys from going further.
 */
export function useStrayKeys(form: RefObject<HTMLElement | null>) {
  const { session } = useEditor();
  useEffect(() => {
    let typedIn: Element | null = null;
    const stopWatchingDraft = session.subscribe(() => {
      if (isTypingInForm()) typedIn = document.activeElement;
    });
    const observer = new MutationObserver(() => {
      const wasRemoved = typedIn && !typedIn.isConnected;
      if (wasRemoved && document.activeElement === document.body) form.current?.focus({ preventScroll: true });
      if (typedIn !== document.activeElement) typedIn = null;
    });
    if (form.current) observer.observe(form.current, { childList: true, subtree: true });
    return () => {
      stopWatchingDraft();
      observer.disconnect();
    };
  }, [session, form]);

  return (event: KeyboardEvent) => {
    const isCharacter = event.key.length === 1 && !event.ctrlKey && !event.metaKey;
    if (isCharacter && event.target === form.current) event.stopPropagation();
  };
}
