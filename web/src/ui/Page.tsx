import type { ReactNode } from "react";
import classes from "./Page.module.css";
import { useKeptScroll } from "./useKeptScroll";
import { useTitle } from "./useTitle";

interface Props {
  title: string;
  description?: string;
  actions?: ReactNode;
  children: ReactNode;
}

/** A page that scrolls as a whole, under a title. */
export function Page({ title, description, actions, children }: Props) {
  useTitle(title);
  return (
    <div ref={useKeptScroll()} className={classes.scroller}>
      <div className={classes.page}>
        <div className={classes.heading}>
          <div>
            <h1>{title}</h1>
            {description && <p className="muted">{description}</p>}
          </div>
          {actions}
        </div>
        {children}
      </div>
    </div>
  );
}

export function Filters({ children }: { children: ReactNode }) {
  return <search className={classes.filters}>{children}</search>;
}

export function Section({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className={classes.section}>
      <div className={classes.sectionHeading}>
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** A padded column of sections. */
export function Sections({ children }: { children: ReactNode }) {
  return <div className={classes.sections}>{children}</div>;
}
