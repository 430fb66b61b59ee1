import "@mantine/core/styles.layer.css";
import "@mantine/notifications/styles.layer.css";
import "@xyflow/react/base.css";
import "./styles/fonts.css";
import "./styles/tokens.css";
import "./styles/base.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./app/App";
import { dropSecondClicks } from "./ui/doubleClicks";

dropSecondClicks();
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
