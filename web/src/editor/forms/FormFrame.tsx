import type { ReactNode } from "react";
import panel from "../../ui/SidePanel.module.css";
import classes from "./Form.module.css";

interface Props {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function FormFrame({ title, actions, children }: Props) {
  return (
    <>
      <div className={panel.heading}>
        <h2 className="truncate">{title}</h2>
        <div className={panel.actions}>{actions}</div>
      </div>
      <div className={classes.body}>{children}</div>
    </>
  );
}
