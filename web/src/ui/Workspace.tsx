import { Tabs } from "@mantine/core";
import { IconChevronRight } from "@tabler/icons-react";
import { Fragment, type ReactNode } from "react";
import { Link } from "react-router";
import { forPages } from "../api/advice";
import { useKeptScroll } from "./useKeptScroll";
import classes from "./Workspace.module.css";

interface Props {
  header: ReactNode;
  tabs: Record<string, string>;
  tab: string;
  onTab: (tab: string) => void;
  side?: ReactNode;
  footer?: ReactNode;
  children: ReactNode;
}

/** A page that fills the window: a header, tabs, and a panel beside whichever tab is open. */
export function Workspace({ header, tabs, tab, onTab, side, footer, children }: Props) {
  return (
    <Tabs value={tab} onChange={(value) => value !== null && onTab(value)} className={classes.workspace}>
      {header}
      <Tabs.List className={classes.tabs}>
        {Object.entries(tabs).map(([value, label]) => (
          <Tabs.Tab key={value} value={value}>
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <div className={classes.body}>
        <div className={classes.stage}>
          <Tabs.Panel value={tab} className={classes.view}>
            {children}
          </Tabs.Panel>
          {footer}
        </div>
        {side}
      </div>
    </Tabs>
  );
}

interface HeaderProps {
  trail: { label: string; to: string }[];
  title: ReactNode;
  actions: ReactNode;
  children: ReactNode;
}

export function WorkspaceHeader({ trail, title, actions, children }: HeaderProps) {
  return (
    <div className={classes.header}>
      <div className={classes.top}>
        <div className={classes.trail}>
          {trail.map(({ label, to }) => (
            <Fragment key={to}>
              <Link to={to} className="truncate">
                {label}
              </Link>
              <IconChevronRight size={13} />
            </Fragment>
          ))}
          <h1 className="truncate">{title}</h1>
        </div>
        <div className={classes.actions}>{actions}</div>
      </div>
      {children}
    </div>
  );
}

/** The sentence that a workspace leads with. */
export function Headline({ icon, children }: { icon?: ReactNode; children: string }) {
  return (
    <div className={classes.headline}>
      {icon}
      <p role="status" title={children}>
        {forPages(children)}
      </p>
    </div>
  );
}

/** Scrolls what it holds. It takes the focus, so that the keyboard can scroll it too. */
export function Scroller({ children }: { children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must be reachable by keyboard
    <div ref={useKeptScroll()} className={classes.scroller} tabIndex={0}>
      {children}
    </div>
  );
}
