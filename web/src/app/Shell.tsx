import { IconPlugConnectedX } from "@tabler/icons-react";
import { Link, Outlet, useLocation } from "react-router";
import { Pauses } from "../fleet/Pauses";
import { useReachable } from "../live/connection";
import { useChanges } from "../live/useChanges";
import { Logo } from "../ui/Logo";
import { AccountMenu } from "./AccountMenu";
import { ErrorBoundary } from "./ErrorBoundary";
import { Navigation } from "./Navigation";
import classes from "./Shell.module.css";

/** The frame around every page that needs a session. */
export function Shell() {
  useChanges();
  const reachable = useReachable();
  const { pathname } = useLocation();
  return (
    <div className={classes.shell}>
      <a href="#main" className={classes.skip}>
        Skip to the content
      </a>
      <header className={classes.sidebar}>
        <Link to="/" className={classes.brand}>
          <Logo />
        </Link>
        <Navigation />
        <AccountMenu />
      </header>
      <div className={classes.content}>
        {!reachable && (
          <div role="alert" className={classes.offline}>
            <IconPlugConnectedX size={16} />
            <span>
              <b>The server is unreachable.</b> This page may be out of date, and will catch up by itself.
            </span>
          </div>
        )}
        <Pauses ofEverything />
        <main id="main" tabIndex={-1} className={classes.main}>
          <ErrorBoundary resetKey={pathname}>
            <Outlet />
          </ErrorBoundary>
        </main>
      </div>
    </div>
  );
}
