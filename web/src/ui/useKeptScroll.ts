import { useLayoutEffect, useRef } from "react";
import { NavigationType, useLocation, useNavigationType } from "react-router";

/** How far each entry of the history was scrolled. */
const positions = new Map<string, number>();

/** Gives Back and Forward the scroll position of an element. The browser only keeps that of the window, which never scrolls here. */
export function useKeptScroll() {
  const ref = useRef<HTMLDivElement>(null);
  const { key } = useLocation();
  const isReturn = useNavigationType() === NavigationType.Pop;
  useLayoutEffect(() => {
    const scroller = ref.current;
    if (!scroller) return;
    // A side panel scrolls apart from the page that it is on.
    const place = `${key} ${scroller.closest("aside")?.ariaLabel}`;
    const wanted = isReturn ? positions.get(place) : undefined;
    // The content may still be loading, so the position is set again whenever that grows, until it fits.
    const growth = new MutationObserver(restore);
    function restore() {
      if (!scroller || wanted === undefined) return;
      scroller.scrollTop = wanted;
      if (scroller.scrollTop >= wanted - 1) growth.disconnect();
    }
    const remember = () => positions.set(place, scroller.scrollTop);

    if (wanted) growth.observe(scroller, { childList: true, subtree: true });
    restore();
    // A change of the address, as when a panel opens, makes a new entry without any scrolling.
    if (wanted === undefined) remember();
    scroller.addEventListener("scroll", remember, { passive: true });
    return () => {
      growth.disconnect();
      scroller.removeEventListener("scroll", remember);
    };
  }, [key, isReturn]);
  return ref;
}
