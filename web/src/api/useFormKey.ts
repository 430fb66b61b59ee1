import { useRef } from "react";
import { type ApiError, unwrap } from "./client";
import { freshKey } from "./freshKey";
import type { ErrorBody } from "./types";

interface Made {
  id: string;
  repeat?: boolean;
}

type Answer<T> = Promise<{ data?: T; error?: ErrorBody; response: Response }>;

const freshForm = () => ({ key: freshKey(), unanswered: new Set<string>() });

/**
 * Sends each try of a form that makes a run or a goal with the same key, so that it makes only one.
 * If a try whose answer was lost has gone through, and the form was edited since, that is an error and no success.
 */
export function useFormKey() {
  const current = useRef(freshForm());
  return async function send<T extends Made>(fields: unknown, request: (key: string) => Answer<T>): Promise<T> {
    const { key, unanswered } = current.current;
    const content = JSON.stringify(fields);
    const isEdited = [...unanswered].some((earlier) => earlier !== content);
    function overtaken(as: string) {
      current.current = freshForm();
      return new Error(`An earlier try went through${as}, without your later edits. To have both, send this again.`);
    }

    unanswered.add(content);
    const answer = request(key);
    const made = await unwrap(answer).catch((error: ApiError) => {
      if (error.status > 0 && error.status < 500) unanswered.delete(content);
      throw isEdited && error.message.includes(key) ? overtaken("") : error;
    });
    const isRepeat = made.repeat || (await answer).response.status === 200;
    if (isEdited && isRepeat) throw overtaken(` as ${made.id}`);
    return made;
  };
}
