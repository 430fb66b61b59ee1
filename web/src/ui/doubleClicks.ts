/**
 * Drops the second click of a double click on a button or a link. By then the page may have put another action under the
 * pointer, such as Resume in place of Pause. A control that is meant to be clicked in a row says so with `data-repeats`.
 */
export function dropSecondClicks() {
  document.addEventListener(
    "click",
    (event) => {
      const control = event.target instanceof Element && event.target.closest("button, a");
      if (event.detail < 2 || !control || control.closest("[data-repeats]")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
}
